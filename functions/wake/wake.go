// Package wake runs every task but a retry: it fans out events and makes their first attempts, sends backlogs, and advances jobs.
package wake

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/hookline/hookline/shared/platform/tasks"
)

// Path is where the function is called.
const Path = "/internal/webhooks/wake"

// Handler answers 204 once the task is done, whatever the receivers said. With no body it looks at the outboxes.
func Handler(handle func(context.Context, tasks.Task) error, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+Path, tasks.Handler(handle, log, tasks.KindWake, tasks.KindCatchUp, tasks.KindBacklog, tasks.KindParked, tasks.KindOrder, tasks.KindFollowUp, tasks.KindJob))
	return mux
}
