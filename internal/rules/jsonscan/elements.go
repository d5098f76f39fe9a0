package jsonscan

// EachElement scans a list one element at a time, so that the tape stays small however long the list is.
// An element's nodes last until visit returns. It stops at the first error.
func (t *Tape) EachElement(src string, visit func(node int) error) error {
	i := t.begin(src, 1)
	if i >= 0 && at(src, i) != '[' {
		i = t.expected(i, "a list")
	}
	if i >= 0 {
		i = t.skipSpace(i + 1)
	}
	var loaded window
	for more := i >= 0 && at(src, i) != ']'; more; {
		if i = t.element(src, i, &loaded); i < 0 {
			break
		}
		if err := visit(len(t.Nodes) - 1); err != nil {
			return err
		}
		i = t.skipSpace(i)
		more = at(src, i) == ','
		if more {
			i++
		} else if at(src, i) != ']' {
			i = t.expected(i, "a comma or ]")
		}
	}
	if i >= 0 {
		i++
	}
	if err := t.finish(i); err != nil {
		return err
	}
	return nil
}

// window is the part of a long text that has a bitmap. One of the whole text would take an eighth of its size.
type window struct{ from, to int }

const windowSize = 256 << 10

// element scans the value at i, and gives its end. If the window may have cut the value off, it moves or widens the
// window and tries again.
func (t *Tape) element(src string, i int, w *window) (end int) {
	// A token that the window cuts off fails at most this far before the cut, or looks like a shorter number.
	const margin = len(`\ud83d\ude00`)
	for {
		if i < w.to || w.to == len(src) {
			t.src, t.Nodes, t.open, t.err = src[w.from:w.to], t.Nodes[:0], t.open[:0], nil
			end = t.members(i-w.from, topLevel, 1)
			if w.to == len(src) || t.err == nil && end < len(t.src) || t.err != nil && t.err.Offset+margin < len(t.src) {
				break
			}
		}
		*w = window{i, min(i+max(windowSize, 2*(w.to-i)), len(src))}
		t.load(src[w.from:w.to])
	}
	t.src = src
	if t.err != nil {
		t.err.Offset += w.from
		return -1
	}
	t.root()
	shift(t.Nodes, w.from)
	return w.from + end
}
