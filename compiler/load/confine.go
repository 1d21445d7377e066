package load

// confined is the tracker of a load that answers only for a region of its table, whatever has changed.
type confined struct {
	Tracker
	region func(Comparison) Narrowed
}

func (c confined) Narrow(loaded Comparison) Narrowed {
	if narrowed := c.Tracker.Narrow(loaded); narrowed.Idle {
		return narrowed
	}
	return c.region(loaded)
}
