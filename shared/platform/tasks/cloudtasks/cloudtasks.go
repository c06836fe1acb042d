// Package cloudtasks is the task queue on Google Cloud: each task becomes an authenticated POST to
// the wake or the dispatch function.
package cloudtasks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"time"

	api "cloud.google.com/go/cloudtasks/apiv2"
	"cloud.google.com/go/cloudtasks/apiv2/cloudtaskspb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/hookline/hookline/shared/platform/tasks"
)

const (
	// createTimeout bounds each call. The server refuses a deadline that is over 30 s away, which a
	// handler's own would be.
	createTimeout = 5 * time.Second
	// parallelCreates bounds the calls of one Enqueue.
	parallelCreates = 32
	// dispatchDeadline is how long Cloud Tasks waits for a function's answer.
	dispatchDeadline = time.Minute
	// maxDelay keeps clear of the limit of 30 days. A task that comes early enqueues its replacement.
	maxDelay = 29 * 24 * time.Hour
)

var queueName = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/queues/[A-Za-z0-9-]{1,100}$`)

// Function is where some of a function's tasks go.
type Function struct {
	// URL is the service's default URL.
	URL string
	// Queues holds full names, projects/P/locations/L/queues/Q. One queue passes at most 500 tasks
	// a second. All of an organization's tasks go to the same one, so that it cannot fill the others.
	Queues []string
}

// Config describes a deployment's queues.
type Config struct {
	// Connection leads to the Cloud Tasks API and carries the credentials. The caller closes it.
	Connection *grpc.ClientConn
	// Wake is for new events, Dispatch for retries, and Backlog for all the other work of the wake function.
	// Each has its own queues, so that nothing delays a new event.
	Wake, Backlog, Dispatch Function
	// Invoker is the email address of the service account whose token each task carries.
	Invoker string
	// Audience is that token's audience.
	Audience string
}

// Queue is a [tasks.Queue] on Cloud Tasks.
type Queue struct {
	config Config
	client *api.Client
}

// New checks the configuration and returns the queue. It makes no call.
func New(ctx context.Context, config Config) (*Queue, error) {
	if err := cmp.Or(config.Wake.check("wake"), config.Backlog.check("backlog"), config.Dispatch.check("dispatch")); err != nil {
		return nil, err
	}
	// Cloud Tasks would take an empty audience to mean the URL, and the function would refuse it.
	if config.Invoker == "" || config.Audience == "" {
		return nil, errors.New("tasks need an OIDC invoker and audience")
	}
	client, err := api.NewClient(ctx, option.WithGRPCConn(config.Connection))
	if err != nil {
		return nil, fmt.Errorf("build the Cloud Tasks client: %w", err)
	}
	return &Queue{config: config, client: client}, nil
}

func (f Function) check(name string) error {
	if target, err := url.Parse(f.URL); err != nil || target.Host == "" || (target.Scheme != "https" && target.Scheme != "http") {
		return fmt.Errorf("the %s URL must be the service's own, such as https://%[1]s-123.europe-west1.run.app", name)
	}
	if len(f.Queues) == 0 {
		return fmt.Errorf("%s needs a queue", name)
	}
	for _, queue := range f.Queues {
		if !queueName.MatchString(queue) {
			return fmt.Errorf("the %s queue %q must be named in full: projects/PROJECT/locations/REGION/queues/ID", name, queue)
		}
	}
	return nil
}

// Enqueue implements [tasks.Queue]. After a failure it starts no more calls: in an outage each
// would only wait out its timeout, and the sweep finds their work.
func (q *Queue) Enqueue(ctx context.Context, hints ...tasks.Task) error {
	group, healthy := errgroup.WithContext(ctx)
	group.SetLimit(parallelCreates)
	for _, hint := range hints {
		group.Go(func() error {
			if err := context.Cause(healthy); err != nil {
				return err
			}
			return q.create(ctx, hint)
		})
	}
	return group.Wait()
}

func (q *Queue) create(ctx context.Context, hint tasks.Task) error {
	request, err := q.request(hint)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	_, err = q.client.CreateTask(ctx, request)
	// An idle connection may have been reset, and a task that runs twice does no harm.
	if status.Code(err) == codes.Unavailable {
		_, err = q.client.CreateTask(ctx, request)
	}
	if err != nil {
		return fmt.Errorf("create a task in %s: %w", request.GetParent(), err)
	}
	return nil
}

// request leaves the task unnamed. A name would stay blocked for a day and swallow the next hint.
func (q *Queue) request(hint tasks.Task) (*cloudtaskspb.CreateTaskRequest, error) {
	function, path := q.config.Backlog, "/internal/webhooks/wake"
	switch hint.Kind {
	case tasks.KindWake:
		function = q.config.Wake
	case tasks.KindAttempt:
		function, path = q.config.Dispatch, "/internal/webhooks/dispatch"
	default:
	}
	body, err := json.Marshal(hint)
	if err != nil {
		return nil, fmt.Errorf("encode a task: %w", err)
	}
	task := &cloudtaskspb.Task{
		DispatchDeadline: durationpb.New(dispatchDeadline),
		MessageType: &cloudtaskspb.Task_HttpRequest{HttpRequest: &cloudtaskspb.HttpRequest{
			HttpMethod: cloudtaskspb.HttpMethod_POST,
			Url:        strings.TrimRight(function.URL, "/") + path,
			Headers:    map[string]string{"Content-Type": "application/json"},
			Body:       body,
			AuthorizationHeader: &cloudtaskspb.HttpRequest_OidcToken{OidcToken: &cloudtaskspb.OidcToken{
				ServiceAccountEmail: q.config.Invoker,
				Audience:            q.config.Audience,
			}},
		}},
	}
	if time.Until(hint.At) > maxDelay {
		task.ScheduleTime = timestamppb.New(time.Now().Add(maxDelay))
	} else if !hint.At.IsZero() {
		task.ScheduleTime = timestamppb.New(hint.At)
	}
	return &cloudtaskspb.CreateTaskRequest{Parent: function.queueFor(hint), Task: task}, nil
}

// queueFor picks the queue of the task's organization, which every instance finds alike. A task for several
// organizations counts as the first one's, and a task that names none takes any queue.
func (f Function) queueFor(hint tasks.Task) string {
	organization := cmp.Or(hint.Delivery.Tenant().Organization, hint.Endpoint.Tenant().Organization, hint.Tenant.Organization)
	if len(hint.Events) > 0 {
		organization = hint.Events[0].Tenant().Organization
	}
	if len(hint.Attempts) > 0 {
		organization = hint.Attempts[0].Endpoint.Tenant().Organization
	}
	if organization == "" {
		return f.Queues[rand.IntN(len(f.Queues))]
	}
	digest := sha256.Sum256([]byte(organization))
	return f.Queues[int(binary.BigEndian.Uint16(digest[:]))%len(f.Queues)]
}
