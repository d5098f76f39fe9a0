package proxy

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Request is a Kafka request as it was sent.
type Request []byte

// Key says what kind of request it is.
func (r Request) Key() kmsg.Key { return kmsg.Key(binary.BigEndian.Uint16(r[4:])) }

func (r Request) version() int16 { return int16(binary.BigEndian.Uint16(r[6:])) }

func (r Request) correlation() uint32 { return binary.BigEndian.Uint32(r[8:]) }

// Decode parses the request.
func (r Request) Decode() (kmsg.Request, error) {
	request := r.Key().Request()
	request.SetVersion(r.version())
	rest := kbin.Reader{Src: r[12:]}
	rest.NullableString() // the client id
	if request.IsFlexible() {
		kmsg.SkipTags(&rest)
	}
	return request, request.ReadFrom(rest.Src)
}

// A Trap catches the next request of one kind.
type Trap struct {
	Caught   chan struct{} // closed when the request comes
	Request  Request       // set by then
	Answered chan struct{} // closed when the broker has replied to it
	Release  func()        // forwards the request, even if its client has hung up since

	key       kmsg.Key
	released  chan struct{}
	loseReply bool
}

// Hold keeps the next request of a kind, and all behind it on its connection, from the broker until Release.
func (k *KafkaProxy) Hold(key kmsg.Key) *Trap { return k.set(key, false) }

// LoseReply lets the broker carry out the next request of a kind, then cuts the connection in place of the reply.
func (k *KafkaProxy) LoseReply(key kmsg.Key) *Trap {
	trap := k.set(key, true)
	trap.Release()
	return trap
}

func (k *KafkaProxy) set(key kmsg.Key, loseReply bool) *Trap {
	t := &Trap{Caught: make(chan struct{}), Answered: make(chan struct{}), key: key, released: make(chan struct{}), loseReply: loseReply}
	t.Release = sync.OnceFunc(func() { close(t.released) })
	k.mu.Lock()
	defer k.mu.Unlock()
	k.traps = append(k.traps, t)
	return t
}

func (k *KafkaProxy) trapFor(request Request) *Trap {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.observer != nil {
		k.observer(request)
	}
	i := slices.IndexFunc(k.traps, func(t *Trap) bool { return t.key == request.Key() })
	if i < 0 {
		return nil
	}
	trap := k.traps[i]
	k.traps = slices.Delete(k.traps, i, i+1)
	return trap
}

func (t *Trap) catch(request Request) {
	t.Request = request
	close(t.Caught)
	<-t.released
}

func (t *Trap) answer() (lose bool) {
	close(t.Answered)
	return t.loseReply
}

func (t *Trap) awaitAnswer() {
	select {
	case <-t.Answered:
	case <-time.After(10 * time.Second): // the broker died, or the connection was cut
	}
}
