package process

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// The ports lie below the range that the system gives to outgoing connections, so a killed server gets its own back.
const firstPort, portCount = 23400, 300

// A Port on loopback is kept from every other test, in any process, until it is released.
type Port struct {
	Number int
	lock   *os.File
}

// ReservePort finds a free port.
func ReservePort() (Port, error) {
	for _, i := range rand.Perm(portCount) {
		lock, err := os.OpenFile(filepath.Join(os.TempDir(), fmt.Sprint("sluice-test-port-", firstPort+i)), os.O_CREATE, 0o644)
		if err != nil {
			continue
		}
		port := Port{firstPort + i, lock}
		if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			if listener, err := net.Listen("tcp", port.Addr()); err == nil {
				return port, listener.Close()
			}
		}
		port.Release()
	}
	return Port{}, errors.New("no free port on loopback")
}

// Addr gives host:port.
func (p Port) Addr() string { return "127.0.0.1:" + p.String() }

func (p Port) String() string { return strconv.Itoa(p.Number) }

// Release lets others take the port.
func (p Port) Release() { _ = p.lock.Close() }
