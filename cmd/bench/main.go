// Command bench measures the real binary, with default settings, against a MongoDB on this machine's disk.
// The load, the receiver, Hookline and MongoDB share the machine. docs/performance.md explains the figures.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/hookline/hookline/cmd/internal/rig"
	"github.com/hookline/hookline/shared/dev/localmongo"
)

type flags struct {
	Only    []string    `placeholder:"NAME" help:"Run only these workloads: ${workloads}."`
	Shapes  []rig.Shape `default:"serve,functions" enum:"serve,functions" placeholder:"SHAPE" help:"Run in these shapes: serve, functions."`
	Runs    int         `default:"3" help:"How often to run each, except neighbours. The report has the medians."`
	Scale   float64     `default:"1" help:"Multiply the workloads' sizes by this."`
	Binary  string      `type:"existingfile" placeholder:"FILE" help:"Measure this binary instead of building one."`
	Against string      `type:"existingfile" placeholder:"FILE" help:"Run the throughput workloads in serve on this binary too, alternating, and compare. By default one-to-one and fan-out."`
	Logs    string      `type:"existingdir" placeholder:"DIR" help:"Keep Hookline's logs here."`

	Rows   []string      `placeholder:"LETTER" group:"Neighbours" help:"Run only these rows, a to l."`
	Window time.Duration `default:"20s" group:"Neighbours" help:"How long the bystander is measured in a row, at least."`
}

// scaled returns a size as --scale asks for it.
func (f flags) scaled(size int) int { return max(1, int(float64(size)*f.Scale)) }

// bench is what the workloads share.
type bench struct {
	flags
	dir      string
	mongoURI string
	mongo    *mongo.Client
}

type workload struct {
	name string
	run  func(*bench, context.Context) error
}

var workloads = []workload{
	{"one-to-one", throughputOf(traffic{tenants: 10, endpoints: 1, events: 10_000})},
	{"fan-out", throughputOf(traffic{tenants: 1, endpoints: 10, events: 1000})},
	{"latency", latencyOf(false)},
	{"beside-hung", latencyOf(true)},
	{"fan-out-10x", throughputOf(traffic{tenants: 1, endpoints: 10, events: 10_000})},
	{"many-organizations", throughputOf(traffic{tenants: 1000, endpoints: 1, events: 10_000})},
	{"one-to-one-tls", throughputOf(traffic{tenants: 10, endpoints: 1, events: 10_000, tls: true})},
	{"fan-out-tls", throughputOf(traffic{tenants: 1, endpoints: 10, events: 1000, tls: true})},
	{"credentials", (*bench).credentials},
	{"batch", throughputOf(traffic{tenants: 10, endpoints: 1, events: 10_000, batch: 100})},
	{"filter-and-header", throughputOf(traffic{tenants: 10, endpoints: 1, events: 10_000, options: true})},
	{"one-to-one-10x", throughputOf(traffic{tenants: 100, endpoints: 1, events: 100_000})},
	{"neighbours", (*bench).neighbours},
	{"full-store", (*bench).fullStore},
	{"overload", (*bench).overload},
	{"import", (*bench).importing},
	{"cold-start", (*bench).coldStarts},
}

// addWorkload lets a file add a workload of its own, with: var _ = addWorkload("name", (*bench).method).
// [bench.inEachShape] gives it a running Hookline.
func addWorkload(name string, run func(*bench, context.Context) error) bool {
	workloads = append(workloads, workload{name, run})
	return true
}

func main() {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.name
	}
	var b bench
	parsed := kong.Parse(&b.flags, kong.Vars{"workloads": strings.Join(names, ", ")})
	for _, name := range b.Only {
		if !slices.Contains(names, name) {
			parsed.Fatalf("there is no workload %q: see --help", name)
		}
	}
	if b.Against != "" && len(b.Only) == 0 {
		b.Only = []string{"one-to-one", "fan-out"}
	}
	b.Runs = max(b.Runs, 1)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	parsed.FatalIfErrorf(err)
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.dir, err = os.MkdirTemp("", "hookline-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.Binary == "" {
		b.Binary = filepath.Join(b.dir, "hookline")
		if err := rig.Build(ctx, b.Binary); err != nil {
			return err
		}
	}
	return b.withServer(ctx, func(b *bench) error { return b.runWorkloads(ctx) })
}

// withServer gives do a bench with a new MongoDB, and removes that afterwards.
func (b *bench) withServer(ctx context.Context, do func(*bench) error) error {
	dir, err := os.MkdirTemp(b.dir, "mongodb")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := localmongo.Start(ctx, localmongo.Options{Dir: dir, Progress: os.Stderr})
	if err != nil {
		return err
	}
	own := *b
	own.mongoURI = server.URI()
	if own.mongo, err = mongo.Connect(options.Client().ApplyURI(own.mongoURI)); err == nil {
		err = errors.Join(do(&own), own.mongo.Disconnect(ctx))
	}
	return errors.Join(err, server.Stop())
}

func (b *bench) runWorkloads(ctx context.Context) error {
	fmt.Printf("%d cores, %s, 1 KiB payloads, medians of %d\n\n", runtime.NumCPU(), runtime.Version(), b.Runs)
	for _, w := range workloads {
		if len(b.Only) > 0 && !slices.Contains(b.Only, w.name) {
			continue
		}
		fmt.Println(w.name)
		stolenShare := watchStolen()
		if err := w.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Printf("  the host took %.1f%% of the cores' time\n", stolenShare())
	}
	return nil
}

// repeat runs a measurement as often as the flags say.
func repeat[T any](b *bench, measure func() (T, error)) ([]T, error) {
	results := make([]T, b.Runs)
	for i := range results {
		var err error
		if results[i], err = measure(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// median returns that of one figure of the results.
func median[T any](results []T, figure func(T) float64) float64 {
	values := make([]float64, len(results))
	for i, result := range results {
		values[i] = figure(result)
	}
	return percentile(values, 50)
}

func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}

func itself(value float64) float64 { return value }
