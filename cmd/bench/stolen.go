package main

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

// watchStolen returns a function that tells what percentage of the cores' time since now a virtual machine's host
// gave to others. It is zero on a system without /proc.
func watchStolen() func() float64 {
	start, before := time.Now(), stolen()
	return func() float64 {
		return 100 * (stolen() - before).Seconds() / time.Since(start).Seconds() / float64(runtime.NumCPU())
	}
}

func stolen() time.Duration {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/stat")
	var other, ticks int64
	_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d %d", &other, &other, &other, &other, &other, &other, &other, &ticks)
	return time.Duration(ticks) * tick
}
