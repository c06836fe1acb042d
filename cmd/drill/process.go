package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/hookline/hookline/cmd/drill/skewed"
	"github.com/hookline/hookline/cmd/hookline/localfunctions"
	"github.com/hookline/hookline/cmd/hookline/settings"
	"github.com/hookline/hookline/cmd/internal/rig"
	child "github.com/hookline/hookline/shared/dev/process"
)

// profileTemplate lives through a retry schedule in seconds. The user agent tells a receiver which process is calling.
const profileTemplate = `
userAgent: %s
timeout: 2s
dnsTimeout: 100ms
retry: {delays: [200ms, 400ms, 800ms]}
circuit: {failures: 5, base: 200ms, max: 400ms}
`

// What follows from the profile.
const (
	timeout     = 2 * time.Second
	lease       = timeout + 100*time.Millisecond + 15*time.Second
	maxAttempts = 4
)

// sweepInterval stands for Cloud Scheduler's minute. It is that of `serve`.
const sweepInterval = 5 * time.Second

// victimNames are the processes that faults strike. Among the functions, dispatch has a second instance too.
var victimNames = map[rig.Shape][victims]string{
	rig.Serve:     {"serve-1", "serve-2", "serve-3"},
	rig.Functions: {"wake", "dispatch", "wake-2"},
}

// process is a `hookline serve` or an instance of a function. It keeps its name, address and log when it is started again.
type process struct {
	name, binary, logFile, skewFile string
	// variables are its own, beside the deployment's.
	variables []string
	// link is its way to MongoDB.
	link    *link
	running *child.Process
	// start waits for a successor to the running process to be ready.
	start func(context.Context) (*child.Process, error)
}

func (d *drill) addProcess(ctx context.Context, name string) (_ *process, err error) {
	base := filepath.Join(d.dir, name)
	p := &process{name: name, binary: d.binary, logFile: base + ".log", skewFile: base + ".skew"}
	if name == olderRelease {
		p.binary = d.From
	} else if name == victimNames[d.shape][skewedVictim] && d.skewable != "" {
		p.binary = d.skewable
	}
	if p.link, err = newLink(ctx, d.mongo.Addresses()...); err != nil {
		return nil, err
	}
	p.variables = []string{
		"WEBHOOKS_PROFILE=" + base + ".yaml", "WEBHOOKS_MONGO_URI=" + p.link.through(d.deployment.MongoURI), skewed.FileVariable + "=" + p.skewFile,
		"WEBHOOKS_POSTGRES_URL=" + d.postgres.urlOf(name),
	}
	d.processes[name] = p
	return p, os.WriteFile(base+".yaml", fmt.Appendf(nil, profileTemplate, name), 0o600)
}

// chooseAddresses gives each `serve` an address. The functions have one between them.
func (d *drill) chooseAddresses(ctx context.Context) (err error) {
	for i := range d.addresses {
		if i > 0 && d.shape == rig.Functions {
			d.addresses[i] = d.addresses[0]
		} else if d.addresses[i], err = child.FreeAddress(ctx); err != nil {
			return err
		}
	}
	return nil
}

// deploy starts the release under test in the drill's shape.
func (d *drill) deploy(ctx context.Context) error {
	if d.shape == rig.Functions {
		return d.startFunctions(ctx)
	}
	for i, name := range victimNames[rig.Serve] {
		if err := d.startServe(ctx, name, d.addresses[i]); err != nil {
			return err
		}
	}
	return nil
}

func (d *drill) startServe(ctx context.Context, name, address string) error {
	p, err := d.addProcess(ctx, name)
	if err != nil {
		return err
	}
	deployment := d.deployment
	deployment.Binary, deployment.Variables = p.binary, slices.Concat(deployment.Variables, p.variables)
	p.start = func(ctx context.Context) (*child.Process, error) {
		started, err := deployment.Serve(ctx, address, p.logFile)
		if err != nil {
			return nil, err
		}
		return started.Process, nil
	}
	p.running, err = p.start(ctx)
	return err
}

func (d *drill) startFunctions(ctx context.Context) (err error) {
	names := []string{"wake-2", "dispatch-2"}
	for _, function := range settings.Functions {
		names = append(names, string(function))
	}
	for _, name := range names {
		if _, err := d.addProcess(ctx, name); err != nil {
			return err
		}
	}
	d.functions, err = d.deployment.RunFunctions(ctx, d.addresses[0], d.dir, func(config *localfunctions.Config) {
		config.Extra, config.Schedule = []settings.Function{settings.WakeFunction, settings.DispatchFunction}, sweepInterval
		prepare := config.Prepare
		config.Prepare = func(name string, cmd *exec.Cmd) {
			prepare(name, cmd)
			cmd.Path, cmd.Env = d.processes[name].binary, append(cmd.Env, d.processes[name].variables...)
		}
	})
	if err != nil {
		return err
	}
	for name, instance := range d.functions.Functions.Instances {
		p := d.processes[name]
		p.running = instance.Process()
		p.start = func(ctx context.Context) (*child.Process, error) { // the stand-in for Cloud Run starts it
			successor := instance.Process()
			return successor, successor.AwaitOK(ctx, "http://"+instance.Address()+"/health/ready")
		}
	}
	return nil
}

func (p *process) signal(signal syscall.Signal) error {
	if p.running.Signal(signal) != nil {
		return fmt.Errorf("%s ended by itself", p.name)
	}
	return nil
}

// suspend returns once all of the process's threads have stopped. On a busy machine some run on well after the signal.
func (p *process) suspend() error {
	if err := p.signal(syscall.SIGSTOP); err != nil {
		return err
	}
	_, err := syscall.Wait4(p.running.Pid, nil, syscall.WUNTRACED, nil)
	return err
}

// restart replaces a process that was killed. It tries again as a supervisor would, since one that finds no primary ends.
func (p *process) restart(ctx context.Context) (err error) {
	<-p.running.Exited()
	await(ctx, patience, func() bool {
		var successor *child.Process
		if successor, err = p.start(ctx); err == nil {
			p.running = successor
		}
		return err == nil
	})
	return err
}

// stopProcesses lets them drain. It fails if one had ended by itself.
func (d *drill) stopProcesses() (err error) {
	for _, p := range d.processes {
		if p.name != olderRelease {
			err = errors.Join(err, p.signal(0))
		}
	}
	if d.functions != nil {
		d.functions.Stop()
	}
	for _, p := range d.processes {
		p.running.Stop()
	}
	return err
}
