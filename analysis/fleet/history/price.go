package history

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stagelight/stagelight/analysis/fleet/store"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// A Price applies to the runs that match both Platforms and Tags, as far as they are set.
type Price struct {
	Platforms, Tags Patterns
	// CoreHour and GiBHour are paid for what the executors and the driver are allocated.
	CoreHour, GiBHour float64

	withoutDriver bool
}

// Prices are tried in order.
type Prices []Price

var platforms = []model.Platform{
	model.Databricks, model.Glue, model.EMR, model.Dataproc, model.Fabric, model.Synapse, model.Kubernetes, model.YARN, model.Standalone, model.LocalMode,
}

// Validate reports an entry that gives no price, or names no platform that there is.
func (prices Prices) Validate() error {
	var errs []error
	for i, p := range prices {
		if sum := p.CoreHour + p.GiBHour; !(sum > 0) || math.IsInf(sum, 0) || min(p.CoreHour, p.GiBHour) < 0 {
			errs = append(errs, fmt.Errorf("price %d needs a core_hour or a gib_hour above 0, and neither below", i+1))
		}
		for _, pattern := range p.Platforms {
			if !slices.ContainsFunc(platforms, func(platform model.Platform) bool { return globs(pattern, string(platform)) }) {
				errs = append(errs, fmt.Errorf("price %d: there is no platform %q; there are %s", i+1, pattern, platforms))
			}
		}
	}
	return errors.Join(errs...)
}

func (prices Prices) needTags() bool {
	return slices.ContainsFunc(prices, func(p Price) bool { return len(p.Tags) > 0 })
}

// of is nil for a run that has no price.
func (prices Prices) of(a *store.Application, tags []store.Tag) *Price {
	for i, p := range prices {
		if (len(p.Platforms) == 0 || p.Platforms.match(a.Platform)) && (len(p.Tags) == 0 || p.Tags.matchTags(tags)) {
			return &prices[i]
		}
	}
	return nil
}

// Cost gives what a run's executors cost, and what its driver does. What its row lacks costs nothing, as does all at a nil price.
func (p *Price) Cost(a *store.Application) (executors, driver float64) {
	if p == nil {
		return 0, 0
	}
	if !p.withoutDriver {
		driver = p.CoreHour*units.OrZero(a.DriverCoreHours) + p.GiBHour*units.OrZero(a.DriverGiBHours)
	}
	return p.CoreHour*a.AllocatedCoreHours + p.GiBHour*units.OrZero(a.ExecutorGiBHours), driver
}

// An Amount is the executors' core time and, where there are prices, money.
type Amount struct {
	CoreHours float64 `json:"core_hours"`
	Cost      float64 `json:"cost,omitzero"`
}

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.CoreHours + b.CoreHours, a.Cost + b.Cost} }

// Times scales an amount.
func (a Amount) Times(factor float64) Amount { return Amount{a.CoreHours * factor, a.Cost * factor} }

// Compare orders amounts by money, and then by core time.
func (a Amount) Compare(b Amount) int {
	return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.CoreHours, b.CoreHours))
}
