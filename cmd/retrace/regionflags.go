package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// parseScaledRegion reads NAME=FACTOR. A function's name may hold an = too.
func parseScaledRegion(value string) (replay.ScaledRegion, error) {
	i := strings.LastIndexByte(value, '=')
	factor, err := strconv.ParseFloat(strings.TrimSpace(value[i+1:]), 64)
	if i <= 0 || err != nil || !(factor >= 0) || math.IsInf(factor, 0) {
		return replay.ScaledRegion{}, errors.New("write REGION=FACTOR, such as force=0.5 for half the time")
	}
	return replay.ScaledRegion{Name: strings.TrimSpace(value[:i]), Factor: factor}, nil
}

// parseWindow reads FROM:TO into a restriction. Either date may be left out.
func parseWindow(value string, r *analysis.Restriction) (err error) {
	from, to, found := strings.Cut(value, ":")
	if !found {
		return errors.New("write FROM:TO, such as 0.5:2, 1.5: or 10ms:20ms")
	}
	if r.From, err = parseDate(from); err != nil {
		return err
	}
	r.To, err = parseDate(to)
	if err == nil && strings.TrimSpace(to) != "" && r.To <= r.From {
		return errors.New("the window is empty; write the earlier date first")
	}
	return err
}

func parseDate(text string) (float64, error) {
	text = cmp.Or(strings.TrimSpace(text), "0")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 && !math.IsInf(seconds, 0) {
		return seconds, nil
	}
	if duration, err := time.ParseDuration(text); err == nil && duration >= 0 {
		return duration.Seconds(), nil
	}
	return 0, fmt.Errorf("%q is no date; write seconds, or a number with ms or us", text)
}
