package funcs

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"net/netip"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

var privacyFuncs = []*Func{
	{
		Name:     "sha256",
		Doc:      "Gives the SHA-256 hash in lower-case hex. Anyone can hash a guess: for a pseudonym, use `hmacSHA256`.",
		Examples: []Example{{Expr: `sha256("abc")`, Want: `"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"`}},
		Params:   []Param{data("text")},
		Gives:    value.Text,
		Costly:   true,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			sum := sha256.Sum256(c.hashInput(args[0]))
			return c.hex(sum[:]), nil
		},
	},
	{
		Name:     "md5",
		Doc:      "Gives the MD5 hash in lower-case hex.",
		Examples: []Example{{Expr: `md5("abc")`, Want: `"900150983cd24fb0d6963f7d28e17f72"`}},
		Params:   []Param{data("text")},
		Gives:    value.Text,
		Costly:   true,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			sum := md5.Sum(c.hashInput(args[0]))
			return c.hex(sum[:]), nil
		},
	},
	{
		Name:     "hmacSHA256",
		Doc:      "Gives the keyed hash in lower-case hex. The key is text, or a `secret`.",
		Examples: []Example{{Expr: `hmacSHA256("what do ya want for nothing?", "Jefe")`, Want: `"5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"`}},
		Params:   []Param{data("text"), {Name: "key", Accepts: value.Text | value.Number | value.Bytes | value.Secret}},
		Gives:    value.Text,
		Costly:   true,
		Impl:     hmacSHA256,
	},
	{
		Name: "secret",
		Doc:  "Gives one of the processor's `secrets`, as a key for `hmacSHA256`. Nothing else takes it, so no rule can print or emit it.",
		Examples: []Example{
			{Expr: `substr(hmacSHA256("what do ya want for nothing?", secret("pepper")), 0, 8)`, Want: `"5bdcc146"`},
			{Expr: `string(secret("pepper"))`, Err: "a secret can only be the key of hmacSHA256"},
		},
		Params: []Param{{Name: "name", Accepts: value.Text, Prepare: declaredSecret}},
		Gives:  value.Secret,
		Impl:   func(_ *Context, args []*Value) (*Value, error) { return args[0], nil },
	},
	{
		Name:     "crc32",
		Doc:      "Gives the unsigned IEEE checksum, for stable sampling: `crc32(this.user.id) % 100 < 5`.",
		Examples: []Example{{Expr: `crc32(123456789)`, Want: `3421780262`}},
		Params:   []Param{data("text")},
		Gives:    value.Number,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			return c.Int(int64(crc32.ChecksumIEEE(c.hashInput(args[0])))), nil
		},
	},
	{
		Name:     "mask",
		Doc:      "Keeps `head` and `tail` characters and puts a star for each of the others. If nothing would be hidden, all of it is.",
		Examples: []Example{{Expr: `mask(2025550143, 3, 2)`, Want: `"202*****43"`}, {Expr: `mask("张三", 1, 1)`, Want: `"**"`}},
		Params:   []Param{text("text"), count("head"), count("tail")},
		Gives:    value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			s, head, tail := c.read(args[0]), intOf(args[1]), intOf(args[2])
			size := utf8.RuneCountInString(s)
			if head+tail >= size {
				head, tail = 0, 0
			}
			masked := append(c.Scratch(), s[:offsetOf(s, head)]...)
			for range size - head - tail {
				masked = append(masked, '*')
			}
			return c.Built(append(masked, s[offsetOf(s, size-tail):]...)), nil
		},
	},
	{
		Name: "maskIP",
		Doc:  "Gives the address of the network, with so many leading bits kept. An IPv4 address mapped into IPv6 counts as IPv4.",
		Examples: []Example{
			{Expr: `maskIP("203.0.113.50", 24, 48)`, Want: `"203.0.113.0"`},
			{Expr: `maskIP("2001:db8:aaaa::1", 24, 32)`, Want: `"2001:db8::"`},
			{Expr: `maskIP("unknown", 24, 48)`, Err: "the text is not an IP address"},
		},
		Params: []Param{text("text"), upTo("v4bits", 32), upTo("v6bits", 128)},
		Gives:  value.Text,
		Impl: func(c *Context, args []*Value) (*Value, error) {
			address, err := netip.ParseAddr(c.read(args[0]))
			if err != nil {
				return nil, fault.New(fault.Argument, "the text is not an IP address")
			}
			bits := args[2]
			if address = address.Unmap(); address.Is4() {
				bits = args[1]
			}
			return c.Built(netip.PrefixFrom(address, intOf(bits)).Masked().Addr().AppendTo(c.Scratch())), nil
		},
	},
}

// hashInput gives an argument's bytes without a copy. That is safe because hashes only read their input.
func (c *Context) hashInput(arg *Value) []byte {
	s := c.read(arg)
	c.Spend(4)
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

func (c *Context) hex(sum []byte) *Value { return c.Built(hex.AppendEncode(c.Scratch(), sum)) }

func hmacSHA256(c *Context, args []*Value) (*Value, error) {
	key := c.read(args[1])
	if args[1].Is(value.Secret) {
		key = args[1].Payload().(string)
	}
	last := &c.lastHMAC
	if last.hash == nil || last.key != key {
		c.Spend(16)
		last.key, last.hash = strings.Clone(key), hmac.New(sha256.New, []byte(key))
	}
	last.hash.Reset()
	last.hash.Write(c.hashInput(args[0]))
	last.sum = last.hash.Sum(last.sum[:0])
	return c.hex(last.sum), nil
}
