package publish

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/shared/model/problem"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/batch"
)

const (
	// largeBytesPerCore is how many bytes of large events a process takes in a second for each of its cores. Checking, storing,
	// reading and signing so much keeps a part of a core busy, where a burst at full speed would take them all from other organizations.
	largeBytesPerCore = 4 << 20
	// bytesAtOnce pass without a wait after a pause.
	bytesAtOnce = 1 << 20
	// pieceBytes is what an organization's turn is worth, however large its request is.
	pieceBytes = 256 << 10
	// maxWaitingBytes is from when an organization's further large events are refused. Its waiting requests
	// would otherwise use up the memory for bodies, which it shares with all that have the same operator key.
	maxWaitingBytes = 16 << 20
)

// pace lets the bytes of large events through at a steady rate, their organizations in turn.
type pace struct {
	pieces *batch.Batcher[piece, struct{}]

	mu sync.Mutex
	// waiting counts the bytes of the requests that have not passed yet.
	waiting map[webhook.OrganizationID]int
}

// piece is a part of a large event.
type piece struct {
	organization webhook.OrganizationID
	bytes        int
}

func newPace() *pace {
	bytes := rate.NewLimiter(rate.Limit(largeBytesPerCore*runtime.GOMAXPROCS(0)), bytesAtOnce)
	pass := func(ctx context.Context, one []piece) ([]struct{}, error) { return nil, bytes.WaitN(ctx, one[0].bytes) }
	const timeout = time.Minute // The limit on request bodies keeps a wait far shorter.
	return &pace{
		pieces:  batch.New(1, timeout, pass).WithOwners(func(p piece) string { return string(p.organization) }),
		waiting: map[webhook.OrganizationID]int{},
	}
}

// wait returns when the request's large events have passed, which is at once if it has none.
func (p *pace) wait(ctx context.Context, submissions []Submission) error {
	var pieces []piece
	for _, s := range submissions {
		size := len(s.Data)
		for _, data := range s.Versions {
			size += len(data)
		}
		for left := size; size > largeEvent && left > 0; left -= pieceBytes {
			pieces = append(pieces, piece{s.Organization, min(left, pieceBytes)})
		}
	}
	if len(pieces) == 0 {
		return nil
	}
	if !p.join(pieces) {
		return problem.TooMany("large events of one organization")
	}
	defer p.leave(pieces)
	_, err := p.pieces.DoAll(ctx, pieces)
	return err
}

// join counts the pieces as waiting, unless one of their organizations has too many already.
func (p *pace) join(pieces []piece) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, piece := range pieces {
		if p.waiting[piece.organization] >= maxWaitingBytes {
			return false
		}
	}
	for _, piece := range pieces {
		p.waiting[piece.organization] += piece.bytes
	}
	return true
}

func (p *pace) leave(pieces []piece) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, piece := range pieces {
		if p.waiting[piece.organization] -= piece.bytes; p.waiting[piece.organization] == 0 {
			delete(p.waiting, piece.organization)
		}
	}
}
