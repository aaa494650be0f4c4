// Package rules holds stagelight's rules, one to a file, for analysis.Analyze to run.
package rules

import "github.com/stagelight/stagelight/analysis"

// Version goes up whenever a change to the rules or the replay can change a finding, so that a nightly
// store analyzes its logs again.
const Version = 5

// All lists every rule, by id. The order has no bearing on the findings.
func All() []*analysis.Rule {
	return []*analysis.Rule{
		cacheOverflowRule,
		cacheUnusedRule,
		costlyExpressionRule,
		dataSkewRule,
		defaultIndexRule,
		driverCollectRule,
		driverGapRule,
		driverUploadRule,
		executorLossRule,
		externalWaitRule,
		failedJobRule,
		gcPressureRule,
		growingPlanRule,
		idleExecutorsRule,
		joinExplosionRule,
		largeBroadcastRule,
		largePartitionsRule,
		lateAggregationRule,
		localityWaitRule,
		lowParallelismRule,
		memoryPressureRule,
		missedBroadcastRule,
		nativeFallbackRule,
		needlessShuffleRule,
		nestedLoopJoinRule,
		oversizedMemoryRule,
		pythonUDFRule,
		recomputeRule,
		riskyConfigRule,
		rowExplosionRule,
		schemaInferenceRule,
		serialJobsRule,
		shuffleWaitRule,
		slowExecutorRule,
		smallFilesRule,
		spillRule,
		stateOverheadRule,
		streamLagRule,
		stuckTaskRule,
		tableRewriteRule,
		taskRetriesRule,
		tinyTasksRule,
		wastedScanRule,
	}
}
