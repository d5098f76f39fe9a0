package proxy

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A KafkaProxy knows Kafka's framing, so it keeps clients from going round it and can pick out single requests.
// It works on plaintext listeners.
type KafkaProxy struct {
	*Proxy
	renames [][2][]byte // a broker's address as replies spell it, and ours for it

	mu       sync.Mutex
	traps    []*Trap
	observer func(Request)
	blocked  sync.Map // kmsg.Key → a channel that closes at its release

	answerers sync.Map // kmsg.Key → the function that Answer was given
	caps      atomic.Pointer[map[kmsg.Key]int16]
}

// Kafka proxies every broker of a cluster, each given as the host:port that it advertises.
func Kafka(brokers ...string) (*KafkaProxy, error) {
	p, err := listen(brokers)
	if err != nil {
		return nil, err
	}
	k := &KafkaProxy{Proxy: p}
	p.relay = k.relay
	for i, broker := range brokers {
		host, port, _ := net.SplitHostPort(broker)
		number, _ := strconv.Atoi(port)
		k.renames = append(k.renames, [2][]byte{
			binary.BigEndian.AppendUint32([]byte(host), uint32(number)),
			binary.BigEndian.AppendUint32([]byte(host), uint32(p.listeners[i].Addr().(*net.TCPAddr).Port)),
		})
	}
	for i, broker := range brokers {
		go p.accept(p.listeners[i], broker)
	}
	return k, nil
}

// Observe shows every later request to a function, one at a time, before it is forwarded or trapped.
func (k *KafkaProxy) Observe(observer func(Request)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.observer = observer
}

// Block keeps every request of a kind from the brokers until it is released.
func (k *KafkaProxy) Block(key kmsg.Key) (release func()) {
	released := make(chan struct{})
	k.blocked.Store(key, released)
	return sync.OnceFunc(func() { close(released) })
}

func (k *KafkaProxy) relay(client, server net.Conn) {
	var trapped sync.Map // correlation id → *Trap
	var edits sync.Map   // correlation id → the function that changes its reply
	go func() {
		defer client.Close()
		for {
			reply, err := readFrame(server)
			if err != nil {
				return
			}
			if trap, ok := trapped.LoadAndDelete(binary.BigEndian.Uint32(reply[4:])); ok && trap.(*Trap).answer() {
				return
			}
			if edit, ok := edits.LoadAndDelete(binary.BigEndian.Uint32(reply[4:])); ok {
				reply = edit.(func([]byte) []byte)(reply)
			}
			if _, err := client.Write(k.rename(reply)); err != nil {
				return
			}
		}
	}()
	for {
		frame, err := readFrame(client)
		if err != nil {
			return
		}
		request := Request(frame)
		if released, ok := k.blocked.Load(request.Key()); ok {
			<-released.(chan struct{})
		}
		trap := k.trapFor(request)
		if trap != nil {
			trapped.Store(request.correlation(), trap)
			trap.catch(request)
		}
		frame, edit := k.play(request)
		if edit != nil {
			edits.Store(request.correlation(), edit)
		}
		if _, err := server.Write(frame); err != nil {
			return
		}
		if trap != nil {
			trap.awaitAnswer() // a broker may drop the request of a connection that has closed
		}
	}
}

// rename puts our ports in place of the brokers'. Every reply that names a broker has the port right after the host.
func (k *KafkaProxy) rename(reply []byte) []byte {
	for _, rename := range k.renames {
		if bytes.Contains(reply, rename[0]) {
			reply = bytes.ReplaceAll(reply, rename[0], rename[1])
		}
	}
	return reply
}

// readFrame reads one request or reply, with its length.
func readFrame(conn net.Conn) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(conn, size[:]); err != nil {
		return nil, err
	}
	frame := make([]byte, 4+binary.BigEndian.Uint32(size[:]))
	_, err := io.ReadFull(conn, frame[copy(frame, size[:]):])
	return frame, err
}
