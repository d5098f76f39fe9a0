package process

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// CPU gives the time that the process has spent on a core. Like the other readings here, it needs Linux.
func (p *Process) CPU() time.Duration {
	const tick = 10 * time.Millisecond
	_, afterName, _ := strings.Cut(p.proc("stat"), ") ")
	var user, system time.Duration
	if fields := strings.Fields(afterName); len(fields) > 12 {
		_, _ = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	}
	return (user + system) * tick
}

// MemoryMiB gives the resident memory now.
func (p *Process) MemoryMiB() float64 { return p.statusMiB("VmRSS:") }

// PeakMiB gives the most resident memory so far.
func (p *Process) PeakMiB() float64 { return p.statusMiB("VmHWM:") }

func (p *Process) statusMiB(label string) float64 {
	_, rest, _ := strings.Cut(p.proc("status"), label)
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

func (p *Process) proc(file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))
	return string(text)
}
