// Package proxy stands between a client and its servers on loopback, and spoils their connections on demand.
package proxy

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy listens on one port for each server.
type Proxy struct {
	listeners []net.Listener
	relay     func(client, server net.Conn)
	delay     atomic.Int64

	mu      sync.Mutex
	flowing *sync.Cond
	stalled bool
	down    bool
	conns   map[net.Conn]bool
}

// TCP proxies any protocol to the server at host:port.
func TCP(server string) (*Proxy, error) {
	p, err := listen([]string{server})
	if err != nil {
		return nil, err
	}
	p.relay = func(client, server net.Conn) {
		go func() {
			_, _ = io.Copy(client, server)
			_ = client.Close()
		}()
		_, _ = io.Copy(server, client)
	}
	go p.accept(p.listeners[0], server)
	return p, nil
}

func listen(servers []string) (*Proxy, error) {
	p := &Proxy{conns: map[net.Conn]bool{}}
	p.flowing = sync.NewCond(&p.mu)
	for range servers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			p.Close()
			return nil, err
		}
		p.listeners = append(p.listeners, listener)
	}
	return p, nil
}

// Addr gives the host:port that stands for the first server.
func (p *Proxy) Addr() string { return p.listeners[0].Addr().String() }

// Addrs gives the host:port that stands for each server.
func (p *Proxy) Addrs() (addrs []string) {
	for _, listener := range p.listeners {
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs
}

// Cut closes every open connection. New ones work.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		_ = conn.Close()
	}
}

// Down cuts every connection, new ones too, until Heal.
func (p *Proxy) Down() {
	p.update(func() { p.down = true })
	p.Cut()
}

// Stall forwards nothing and closes nothing until Heal. What was sent meanwhile then arrives late.
func (p *Proxy) Stall() { p.update(func() { p.stalled = true }) }

// Delay holds back each write, in both directions, until Heal.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Heal ends Down, Stall and Delay.
func (p *Proxy) Heal() {
	p.Delay(0)
	p.update(func() { p.down, p.stalled = false, false })
}

// Close ends the proxy.
func (p *Proxy) Close() {
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
	p.Cut()
	p.Heal()
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.flowing.Broadcast()
}

func (p *Proxy) accept(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go p.serve(client, address)
	}
}

func (p *Proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var down bool
	p.update(func() { down, p.conns[client], p.conns[server] = p.down, true, true })
	defer p.update(func() { delete(p.conns, client); delete(p.conns, server) })
	if !down {
		p.relay(hindered{client, p}, hindered{server, p})
	}
}

// hindered is a connection whose writes suffer the proxy's present faults.
type hindered struct {
	net.Conn
	proxy *Proxy
}

func (h hindered) Write(data []byte) (int, error) {
	p := h.proxy
	time.Sleep(time.Duration(p.delay.Load()))
	p.mu.Lock()
	for p.stalled {
		p.flowing.Wait()
	}
	p.mu.Unlock()
	return h.Conn.Write(data)
}
