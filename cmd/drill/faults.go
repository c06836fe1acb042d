package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"cloud.google.com/go/cloudtasks/apiv2/cloudtaskspb"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/hookline/hookline/cmd/drill/checker"
	"github.com/hookline/hookline/cmd/drill/skewed"
	"github.com/hookline/hookline/shared/dev/localtasks"
	"github.com/hookline/hookline/shared/model/webhook"
)

const (
	// skew is more than a lease, and less than the five minutes that receivers allow.
	skew = 25 * time.Second
	// skewTime has a sweep of every process fall within it.
	skewTime = 6 * time.Second
	// briefly is how long most other faults last.
	briefly = 2 * time.Second
	// tries is how often a fault is injected before its lack of an effect counts.
	tries = 3
)

// fault injects itself, mends what it broke, and returns the evidence of its effect, if there is any.
type fault struct {
	inject func(d *drill, ctx context.Context, victim *process) (evidence string, err error)
	// shared means that it strikes what all processes use, and has no victim.
	shared bool
	// onlyFunctions means that `serve` lacks the part that it strikes.
	onlyFunctions bool
	// onlySharded means the same of a replica set, and onlyUnsharded of the cluster, whose shards have one node each.
	onlySharded, onlyUnsharded bool
	// function, if set, is its victim among the functions, because the others lack the part that it strikes.
	function string
	// onClock means that its victim needs the build with a skewed clock.
	onClock bool
	// outlastsLease means that it ends only once another process has taken over from its victim.
	outlastsLease bool
}

var faults = map[checker.Kind]fault{
	checker.Kill:            {inject: (*drill).kill},
	checker.Freeze:          {inject: (*drill).freeze, outlastsLease: true},
	checker.KillEvents:      {inject: (*drill).killEvents, shared: true, onlyFunctions: true},
	checker.LoseTasks:       {inject: mistreatTasks(localtasks.Fault{Drop: true}, "lost"), shared: true, onlyFunctions: true},
	checker.DuplicateTasks:  {inject: mistreatTasks(localtasks.Fault{Duplicates: 1}, "run twice"), shared: true, onlyFunctions: true},
	checker.ClockAhead:      {inject: skewClock(skew), onClock: true},
	checker.ClockBehind:     {inject: skewClock(-skew), onClock: true},
	checker.StepDown:        {inject: (*drill).stepDown, shared: true, onlyUnsharded: true},
	checker.KillPrimary:     {inject: (*drill).killPrimary, shared: true, onlyUnsharded: true},
	checker.KillShard:       {inject: (*drill).killShard, shared: true, onlySharded: true},
	checker.MoveRange:       {inject: (*drill).moveRange, shared: true, onlySharded: true},
	checker.CutDatabase:     {inject: (*drill).cutDatabase, shared: true},
	checker.CutNetwork:      {inject: (*drill).cutNetwork},
	checker.DelayNetwork:    {inject: (*drill).delayNetwork},
	checker.LoseAnswers:     {inject: (*drill).loseAnswers},
	checker.Partition:       {inject: (*drill).partition, outlastsLease: true},
	checker.KillRelay:       {inject: (*drill).killRelay, function: "sweep"},
	checker.RestartPostgres: {inject: (*drill).restartPostgres, shared: true},
	checker.CutReceivers:    {inject: (*drill).cutReceivers, shared: true},
}

// inject carries out the step, again if it has no effect, as can happen on a slow machine.
func (d *drill) inject(ctx context.Context, s step) (err error) {
	pause(ctx, s.calm)
	victim, record := d.processes[victimNames[d.shape][s.victim]], checker.Fault{Kind: s.kind, Start: time.Now()}
	victim = cmp.Or(d.processes[faults[s.kind].function], victim)
	if !faults[s.kind].shared {
		record.Victim = victim.name
	}
	for try := 0; try < tries && record.Evidence == "" && ctx.Err() == nil; try++ {
		if record.Evidence, err = faults[s.kind].inject(d, ctx, victim); err != nil {
			return err
		}
	}
	d.note(record)
	return ctx.Err()
}

// note records a fault that has just ended.
func (d *drill) note(f checker.Fault) {
	f.End = time.Now()
	d.faults.add(f)
	d.say("%-16s  %-8s  %4.1fs  %s", f.Kind, f.Victim, f.End.Sub(f.Start).Seconds(), cmp.Or(f.Evidence, "no effect"))
}

// interrupt strikes the victim between a request and its record. It returns the delivery, or nil if the victim
// was too quick.
func (d *drill) interrupt(ctx context.Context, victim *process, strike func() error) (*webhook.Delivery, error) {
	route, release, caught := d.receiver.hold(ctx, victim.name)
	err := strike()
	release()
	if err != nil || !caught {
		return nil, err
	}
	row, err := d.database.delivery(ctx, route)
	if errors.Is(err, mongo.ErrNoDocuments) { // it was to be stored with its outcome
		return &webhook.Delivery{Event: route.Event, Endpoint: route.Endpoint}, nil
	}
	if err != nil || row.Lease == "" {
		return nil, err
	}
	return &row, nil
}

// awaitTakeover reports whether another process recorded an attempt in the place of the one that held the delivery.
func (d *drill) awaitTakeover(ctx context.Context, held *webhook.Delivery) bool {
	if held == nil || !pause(ctx, lease) {
		return false
	}
	var row webhook.Delivery
	// A signal takes a moment, in which the victim may yet have recorded the attempt itself.
	return await(ctx, patience, func() bool {
		var err error
		row, err = d.database.again(ctx, held)
		return err == nil && row.AttemptCount > held.AttemptCount
	}) && (held.Lease == "" || row.Attempts[held.AttemptCount].ID != held.AttemptID())
}

func routeOf(row *webhook.Delivery) checker.Route {
	return checker.Route{Event: row.Event, Endpoint: row.Endpoint}
}

func (d *drill) kill(ctx context.Context, victim *process) (evidence string, err error) {
	held, err := d.interrupt(ctx, victim, func() error { return victim.signal(syscall.SIGKILL) })
	if err != nil {
		return "", err
	}
	if held != nil {
		evidence = fmt.Sprintf("died with %s sent and not recorded", held.Event.ID())
	}
	return evidence, victim.restart(ctx)
}

// freeze wakes its victim once its lease is over and another process has taken over.
func (d *drill) freeze(ctx context.Context, victim *process) (evidence string, err error) {
	held, err := d.interrupt(ctx, victim, victim.suspend)
	overtaken, from := d.awaitTakeover(ctx, held), victim.logSize()
	if err = errors.Join(err, victim.signal(syscall.SIGCONT)); err != nil || !overtaken {
		return "", err
	}
	if await(ctx, lease, func() bool {
		return slices.ContainsFunc(victim.logged(from, "attempt"), func(line logLine) bool { return line.route() == routeOf(held) })
	}) {
		evidence = fmt.Sprintf("woke and tried to record %s, which another had taken over", held.Event.ID())
	}
	return evidence, nil
}

// lasting lets a fault last for the given time, and longer if it has affected nothing by then.
// It returns the evidence: the format, filled in with how much the count grew.
func lasting(ctx context.Context, least time.Duration, count func() int64, format string) string {
	before := count()
	if pause(ctx, least); !await(ctx, patience, func() bool { return count() > before }) {
		return ""
	}
	return fmt.Sprintf(format, count()-before)
}

func mistreatTasks(fault localtasks.Fault, fate string) func(*drill, context.Context, *process) (string, error) {
	return func(d *drill, ctx context.Context, _ *process) (string, error) {
		var struck atomic.Int64
		queue := d.functions.Functions.Tasks
		queue.Inject(func(*cloudtaskspb.Task) localtasks.Fault { struck.Add(1); return fault })
		defer queue.Inject(nil)
		return lasting(ctx, briefly, struck.Load, "%d tasks "+fate), nil
	}
}

func skewClock(by time.Duration) func(*drill, context.Context, *process) (string, error) {
	return func(d *drill, ctx context.Context, victim *process) (string, error) {
		earlier := len(d.receiver.requests.all())
		if err := skewed.Set(victim.skewFile, by); err != nil {
			return "", err
		}
		evidence := lasting(ctx, skewTime, func() (misdated int64) {
			for _, request := range d.receiver.requests.all()[earlier:] {
				signed, _ := strconv.ParseInt(request.Timestamp, 10, 64)
				if request.Sender == victim.name && (time.Unix(signed, 0).Sub(request.At)-by).Abs() < skew/2 {
					misdated++
				}
			}
			return misdated
		}, "%d requests dated "+by.String()+" off")
		return evidence, skewed.Set(victim.skewFile, 0)
	}
}
