package calibrate

// compare gives the observations the figures of the final model.
func (b *bench) compare() {
	b.predict(b.fitted)
	b.predict(b.checks)
}

// check times patterns of all ranks that the model was not fitted to.
func (b *bench) check() {
	ranks := firstRanks(len(b.model.placement))
	collective := func(op opcode) func(int64) pattern {
		return func(bytes int64) pattern { return everyone(len(ranks), step{opcode: op, amount: bytes}) }
	}
	var planned []observation
	for _, c := range []struct {
		name    string
		largest int64
		round   func(bytes int64) pattern
	}{
		{"Broadcasts", 3_000_000, collective(opBcast)},
		{"Large allreduces", 3_000_000, collective(opAllreduce)},
		{"All-to-alls", min(200_000, largestMessage/int64(len(ranks))), collective(opAlltoall)},
		{"Halo exchanges", 1_000_000, func(bytes int64) pattern { return together(bothWays(ring(ranks)...), bytes) }},
		{"Small allreduces", 8, collective(opAllreduce)},
	} {
		if len(planned) > 0 && !b.hasTime() { // the replays of many ranks take time too
			break
		}
		// The model knows by now what size the budget allows.
		s, bytes := b.simulation(), c.largest
		seconds := b.performOn(s, c.round(bytes)).last()
		for seconds > longEnough && bytes > 16 {
			bytes = bytes / 16 * 8
			seconds = b.performOn(s, c.round(bytes)).last()
		}
		rounds := min(max(roundsIn(longEnough, seconds), 2), max(2, 1000/len(ranks)))
		planned = append(planned, whole(c.name, bytes, c.round(bytes), rounds))
	}
	b.checks = b.observe(planned)
}
