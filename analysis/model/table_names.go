package model

import (
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/internal/marks"
	"github.com/stagelight/stagelight/analysis/plan"
)

// completeDeltaWrites adds to Delta's writes what only the query around them says. Their own plan has the table's
// folder, which Unity Catalog names by a UUID, and not its partition columns.
func (b *builder) completeDeltaWrites() {
	names := map[string]string{} // by folder
	for _, q := range b.app.Queries {
		if q.Root == q {
			continue
		}
		for _, op := range q.Operators {
			if op.Kind != Write || !marks.Any(op.Name, "WriteIntoDelta", "ExecV1") {
				continue
			}
			i := slices.IndexFunc(q.Root.Operators, func(op *Operator) bool { return op.Write() != nil })
			if i < 0 {
				continue
			}
			own, outer := op.Write(), q.Root.Operators[i].Write()
			if own.Table == (plan.Table{}) && strings.Contains(q.Root.Operators[i].Name, "AsSelect") { // it is being created
				own.Table = outer.Table
			}
			if own.PartitionColumns == nil && !strings.Contains(op.Name, "ExecV1") {
				own.PartitionColumns = outer.PartitionColumns
			}
			if own.Table.Unnamed() && outer.Table.Name != "" {
				names[own.Table.Root()] = outer.Table.Name
			}
		}
	}
	b.nameTables(names)
}

const icebergCatalog = "org.apache.iceberg.spark.SparkCatalog"

// addIcebergCatalog completes the name of a table that is being created, which alone lacks its catalog. The plan has
// only the catalog's class, so the application must know just one of that.
func (a *Application) addIcebergCatalog() {
	var created []*plan.Write
	for _, q := range a.Queries {
		if root := q.Root.Plan; root.Is(Write) && strings.Contains(root.Name, "AsSelect") && strings.Contains(root.Text, icebergCatalog+"@") {
			for _, op := range q.Find(Write) {
				created = append(created, op.Write())
			}
		}
	}
	if len(created) == 0 {
		return
	}
	catalogs := a.icebergCatalogs()
	for _, w := range created {
		if w.Format = "iceberg"; len(catalogs) == 1 && w.Table.Name != "" && !strings.HasPrefix(w.Table.Name, catalogs[0]+".") {
			w.Table.Name = catalogs[0] + "." + w.Table.Name
		}
	}
}

// icebergCatalogs names those in the launch settings or, if there are none, those of the tables that are read.
func (a *Application) icebergCatalogs() (catalogs []string) {
	for key, value := range a.Settings {
		if name, found := strings.CutPrefix(key, "spark.sql.catalog."); found && value == icebergCatalog {
			catalogs = append(catalogs, name)
		}
	}
	if len(catalogs) > 0 {
		return catalogs
	}
	for _, q := range a.Queries {
		for _, op := range q.Find(FileScan) {
			if scan := op.Scan(); scan != nil && scan.Format == "iceberg" {
				if name, rest, _ := strings.Cut(scan.Table.Name, "."); strings.Contains(rest, ".") && !slices.Contains(catalogs, name) {
					catalogs = append(catalogs, name)
				}
			}
		}
	}
	return catalogs
}

// findLogQueries marks the queries with which Delta reads a table's log.
func (a *Application) findLogQueries() {
	for _, q := range a.Queries {
		for _, op := range q.Operators {
			if op.Kind == FileScan && !strings.HasPrefix(op.Location, "DeltaLogFileIndex") {
				q.LogOf = nil
				break
			}
			if op.Kind == FileScan && op.Scan() != nil {
				q.LogOf = new(plan.Table{Path: op.Scan().Table.Path})
			} else if table, found := plan.LogOf(op.Name); op.Kind == DriverScan && found {
				q.LogOf = &table
			}
		}
	}
}

// nameTables gives a Delta table the name that another operator has for its folder. Delta's own work knows only the
// folder, whose name may be anything: Unity Catalog makes it a UUID.
func (b *builder) nameTables(names map[string]string) {
	var unnamed []*plan.Table
	note := func(table *plan.Table) {
		if table.Name == "" {
			unnamed = append(unnamed, table)
		} else if table.Path != "" && !table.Cut() {
			names[table.Root()] = table.Name
		}
	}
	for _, q := range b.app.Queries {
		if q.LogOf != nil {
			note(q.LogOf)
		}
		if q.Change != nil && q.Change.Queries[0] == q {
			note(&q.Change.Table)
		}
		for _, op := range q.Operators {
			switch {
			case op.Kind == FileScan && marks.Any(op.Location, "/tables/", "Tahoe", "Delta") && op.Scan() != nil:
				note(&op.Scan().Table)
			case op.Kind == Write && marks.Any(op.Text, "/tables/", "Delta"), q.Change != nil && op == q.Change.Operator && op.Write() != nil:
				note(&op.Write().Table)
			case op.Name == "CreateTable":
				note(new(plan.Registered(op.Text)))
			}
		}
	}
	for _, table := range unnamed {
		table.Name = names[table.Root()]
	}
}

// findFoldersOfFiles gives the scan of one file to the table of its folder, if a stream or another scan reads that folder.
// Spark lists the files themselves for a stream's batch, and to infer a schema.
func (b *builder) findFoldersOfFiles() {
	read, files := map[string]bool{}, map[string][]*Operator{}
	for _, stream := range b.app.Streams {
		for _, folder := range stream.folders {
			read[plan.Table{Path: folder}.Root()] = true
		}
	}
	for _, q := range b.app.Queries {
		for _, op := range q.Operators {
			_, path, found := strings.Cut(strings.TrimSuffix(op.Location, "]"), "[")
			if !found || strings.Contains(path, ", ") {
				continue
			}
			if folder := plan.FolderOfFile(path); folder != "" {
				files[folder] = append(files[folder], op)
			} else {
				read[plan.Table{Path: path}.Root()] = true
			}
		}
	}
	for folder, scans := range files {
		if !read[plan.Table{Path: folder}.Root()] {
			continue
		}
		for _, op := range scans {
			if scan := op.Scan(); scan != nil {
				scan.Table.Part = true
			}
		}
	}
}
