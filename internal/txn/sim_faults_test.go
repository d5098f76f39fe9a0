package txn

import "time"

// event is a fault, or a situation that the simulation must reach for its checks to mean something.
type event string

const (
	crash             event = "crash"
	restart           event = "restart"
	freeze            event = "freeze"
	eviction          event = "eviction"
	handover          event = "handover"
	timeout           event = "transaction timeout"
	lostRequest       event = "lost request"
	lostReply         event = "lost reply"
	lateRequest       event = "late request"
	readError         event = "read error"
	checkError        event = "check error"
	nack              event = "nack"
	stockNack         event = "nack by the stock output"
	temporaryAtCheck  event = "temporary rejection at a check"
	temporaryAtCommit event = "temporary rejection at a commit"
	letterAtCheck     event = "dead letter rejected at a check"
	letterAtCommit    event = "dead letter rejected at a commit"

	writeError       event = "write error"
	unknownCommit    event = "commit that took effect but failed"
	fencedProducer   event = "fenced producer"
	oldGeneration    event = "commit of an old generation"
	lastCommit       event = "commit during a handover"
	rejectedAtCheck  event = "rejection at a check"
	rejectedAtCommit event = "rejection at a commit"
	abortedResult    event = "aborted result"
	deadLetter       event = "dead letter"
	duplicate        event = "duplicate"
	overtaking       event = "overtaking"
	postponing       event = "postponing"
	pause            event = "pause"
	emptyChunk       event = "chunk with no entries"
	standby          event = "session with no partition"
	fullWindow       event = "full window"
)

// commonEvents must occur in every variant.
var commonEvents = []event{
	crash, restart, freeze, eviction, handover, timeout, lostRequest, lostReply, lateRequest, readError, checkError, nack,
	temporaryAtCheck, temporaryAtCommit, letterAtCheck, letterAtCommit, writeError, unknownCommit, fencedProducer, oldGeneration,
	lastCommit, rejectedAtCheck, rejectedAtCommit, abortedResult, deadLetter, emptyChunk, standby, fullWindow,
}

// fault says whether that fault occurs now.
func (s *simulation) fault(e event, chance float64) bool {
	if !s.faulty || s.rng.Float64() >= chance {
		return false
	}
	s.counts[e]++
	s.notef("fault: %s", e)
	return true
}

// disturb may cause one of the faults that come from outside of any call.
func (s *simulation) disturb() {
	i := s.rng.IntN(len(s.replicas))
	r := s.replicas[i]
	switch {
	case s.fault(eviction, 0.025):
		s.broker.rebalance()
	case s.fault(handover, 0.03):
		s.broker.handOver()
	case s.fault(crash, 0.02):
		r.killed = true
		s.after(0, r.stop)
		s.replicas[i] = s.startReplica(r.name)
		s.broker.rebalance()
	case s.fault(restart, 0.02):
		r.stop()
		s.replicas[i] = s.startReplica(r.name)
	case s.fault(freeze, 0.03):
		r.frozenUntil = time.Now().Add(s.about(700 * time.Millisecond))
	case s.fault(timeout, 0.03):
		s.broker.fence(r.name)
	case s.rng.IntN(8) == 0 && len(s.broker.delayed) > 0:
		s.broker.deliverDelayed()
	case s.rng.IntN(6) == 0 && !s.hasDeadLetters():
		s.mended = !s.mended
		s.notef("failing records are mended: %t", s.mended)
	}
}

func (s *simulation) about(mean time.Duration) time.Duration {
	return time.Duration(s.rng.ExpFloat64() * float64(mean))
}

// latency is often zero, so that goroutines also race within one instant.
func (s *simulation) latency() time.Duration {
	switch n := s.rng.IntN(40); {
	case n < 16:
		return 0
	case n < 39:
		return s.about(15 * time.Millisecond)
	}
	return s.about(400 * time.Millisecond)
}
