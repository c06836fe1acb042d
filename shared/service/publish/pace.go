package publish

import (
	"context"
	"runtime"
	"time"

	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/batch"
)

// largeBytesPerCore is how many bytes of large events a process takes in a second for each of its cores. Checking, storing,
// reading and signing so much keeps a part of a core busy, where a burst at full speed would take them all from other organizations.
const largeBytesPerCore = 4 << 20

// pace lets the requests that have large events through one at a time, and their organizations in turn.
// The limit on request bodies bounds how many wait.
type pace struct {
	requests *batch.Batcher[largeRequest, struct{}]
}

type largeRequest struct {
	organization webhook.OrganizationID
	bytes        int
}

func newPace() pace {
	pass := func(context.Context, []largeRequest) ([]struct{}, error) { return nil, nil }
	return pace{batch.New(1, 0, pass).
		WithOwners(func(r largeRequest) string { return string(r.organization) }).
		WithPace(func(r largeRequest) time.Duration {
			return time.Duration(r.bytes) * time.Second / time.Duration(largeBytesPerCore*runtime.GOMAXPROCS(0))
		})}
}

// wait returns when it is the request's turn, which is at once if it has no large event.
func (p pace) wait(ctx context.Context, submissions []Submission) error {
	var request largeRequest
	for _, s := range submissions {
		size := len(s.Data)
		for _, data := range s.Versions {
			size += len(data)
		}
		if size > largeEvent {
			request = largeRequest{s.Organization, request.bytes + size}
		}
	}
	if request.bytes == 0 {
		return nil
	}
	_, err := p.requests.Do(ctx, request)
	return err
}
