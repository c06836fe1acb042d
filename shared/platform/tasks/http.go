package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
)

// maxBodyBytes is more than a wake that names [MaxWakeEvents] events takes, or a task with [MaxParked] attempts.
const maxBodyBytes = 256 << 10

// Handler runs the task in a request's body, which must be of one of the kinds. An empty body is a task of the first.
//
// It answers 503 only for a fault of ours, so that the queue backs off and tries again.
// A task that can never run is logged and answered 204, since any other status would bring it back.
func Handler(handle func(context.Context, Task) error, log *slog.Logger, kinds ...Kind) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		task := Task{Kind: kinds[0]}
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&task)
		if (err != nil && !errors.Is(err, io.EOF)) || !slices.Contains(kinds, task.Kind) {
			log.WarnContext(r.Context(), "task dropped: it is unreadable or for another function", "error", err)
		} else if err := handle(r.Context(), task); err != nil {
			log.ErrorContext(r.Context(), "task failed", "kind", task.Kind, "error", err)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
}
