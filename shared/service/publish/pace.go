package publish

import (
	"context"
	"runtime"

	"golang.org/x/time/rate"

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
)

// pace lets the bytes of large events through at a steady rate, their organizations in turn.
// The limit on request bodies bounds how many wait.
type pace struct {
	bytes  *rate.Limiter
	pieces *batch.Batcher[piece, struct{}]
}

// piece is a part of a request's large events.
type piece struct {
	organization webhook.OrganizationID
	// pass takes the piece's time, or none if its request has been given up.
	pass func()
}

func newPace() pace {
	pass := func(_ context.Context, one []piece) ([]struct{}, error) {
		one[0].pass()
		return nil, nil
	}
	return pace{
		bytes:  rate.NewLimiter(rate.Limit(largeBytesPerCore*runtime.GOMAXPROCS(0)), bytesAtOnce),
		pieces: batch.New(1, 0, pass).WithOwners(func(p piece) string { return string(p.organization) }),
	}
}

// wait returns when the request's large events have passed, which is at once if it has none.
func (p pace) wait(ctx context.Context, submissions []Submission) error {
	var pieces []piece
	for _, s := range submissions {
		size := len(s.Data)
		for _, data := range s.Versions {
			size += len(data)
		}
		for left := size; size > largeEvent && left > 0; left -= pieceBytes {
			pieces = append(pieces, piece{s.Organization, func() { _ = p.bytes.WaitN(ctx, min(left, pieceBytes)) }})
		}
	}
	if len(pieces) == 0 {
		return nil
	}
	_, err := p.pieces.DoAll(ctx, pieces)
	return err
}
