package model

import "github.com/stagelight/stagelight/analysis/plan"

// A Subject is the part of a run that a finding or a profile's entry is about. It leads to a line of the program.
// Any field may be empty; the first that gives a line counts.
type Subject struct {
	// Methods are those of which the program calls one on the way to the subject, as in "persist" or "withColumn".
	Methods []string
	// SharedBy are jobs that each computed the subject. It stands for the last variable that all their actions read.
	SharedBy []*Job
	// Function is one that Operator calls, such as get_json_object, and Condition one that it tests.
	Function  string
	Condition *plan.Expr
	Operator  *Operator
	// AnyAlike says that the subject is several operators like Operator, so that the first call which may have made it will do.
	AnyAlike bool
	// Stage stands for its main work.
	Stage *Stage
	// Query and Job stand for the action that started them.
	Query *Query
	Job   *Job
	// After, with Job, stands for the driver's time between the two jobs. That has a line if one call started both.
	After *Job
}
