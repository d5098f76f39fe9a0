package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/proxy"
	"github.com/sluice/sluice/tests/workload"
)

// A replica is a place in the group, with its own way to the brokers. Its process comes and goes.
type replica struct {
	sync.Mutex
	*process.Process
	link *proxy.KafkaProxy

	number, renames int
	binary, files   string
}

// newReplica starts a replica. The second is unpacked, so that both ways are under attack.
func (s *testbed) newReplica(number int) (r *replica, err error) {
	r = &replica{number: number, binary: s.Binary, files: filepath.Join(s.Logs, fmt.Sprint("replica-", number))}
	config := job.Config()
	config.Processors = []any{workload.Fields{"rules": workload.Fields{"source": workload.Fields{"sql_poll": workload.Fields{
		"driver": "mysql", "dsn": s.rules.DSN, "query": "SELECT * FROM rules", "interval": "1s", "snapshot": true,
	}}}}}
	switch number {
	case 1:
		config = config.Unpacked()
	case visitor:
		delete(config.Input, "instance_id") // so that it leaves the group when it stops
	}
	if err := config.Write(r.files + ".yaml"); err != nil {
		return nil, err
	}
	if r.link, err = proxy.Kafka(s.kafka.Addrs()...); err != nil {
		return nil, err
	}
	return r, r.start()
}

func (r *replica) start() error {
	cmd := exec.Command(r.binary, "run", "--set", "logger.add_timestamp=true", r.files+".yaml")
	cmd.Env = append(os.Environ(), "BROKERS="+strings.Join(r.link.Addrs(), ","), "GROUP="+group, "IN="+in, "OUT="+out,
		fmt.Sprintf("REPLICA=%d-%d", r.number, r.renames))
	p, err := process.Start(cmd, r.files+".log")
	if err == nil {
		r.Process = p
	}
	return err
}

func (r *replica) String() string { return fmt.Sprint("replica ", r.number) }

// check fails for a replica that ended by itself: no fault here is a reason to. The caller holds the lock.
func (r *replica) check() error {
	if r.Exited() {
		return fmt.Errorf("%s exited with code %d:\n%s", r, r.ExitCode(), r.LogTail())
	}
	return nil
}

// checkReplicas is for when no fault is in force.
func (s *testbed) checkReplicas() error {
	for _, r := range s.replicas {
		if err := r.check(); err != nil {
			return err
		}
	}
	return nil
}
