package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/quern-dev/quern/runner/bucket/buckettest"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

const million = 1_000_000

var firstSale = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// forget drops a space's dataset and its copy, so that the next run loads its source again.
func (p *bench) forget(space string) {
	p.Exec("DROP TABLE IF EXISTS "+space, "DROP TABLE IF EXISTS quern_src_"+space+"__"+space)
}

func (p *bench) expectRows(table string, count int) {
	if got := p.Lines("SELECT count(*) FROM " + table)[0]; got != fmt.Sprint(count) {
		p.T.Fatalf("%s has %s rows, want %d", table, got, count)
	}
}

// BenchmarkWorkbook loads a sheet of a million rows and six columns.
func BenchmarkWorkbook(b *testing.B) {
	path := filepath.Join(b.TempDir(), "sales.xlsx")
	if err := writeSales(path); err != nil {
		b.Fatal(err)
	}
	onEach(b, func(b *testing.B, p *bench) {
		p.Write("spaces/sales.yaml", fmt.Sprintf("datasets: {sales: {from: {file: %q}}}\n", path))
		p.timed(b, "million_rows", *rounds, func() { p.forget("sales") }, "run")
		p.expectRows("sales", million)
	})
}

func writeSales(path string) error {
	book := excelize.NewFile()
	defer func() { _ = book.Close() }()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err == nil {
		err = sheet.SetRow("A1", []any{"id", "reference", "shop", "sold", "quantity", "amount"})
	}
	for i := 0; i < million && err == nil; i++ {
		sold := firstSale.Add(time.Duration(i) * time.Minute)
		err = sheet.SetRow(fmt.Sprint("A", i+2), []any{i, fmt.Sprint("order ", i), fmt.Sprint("shop ", i%100), sold, i % 7, float64(i%10000) / 100})
	}
	if err == nil {
		err = sheet.Flush()
	}
	if err != nil {
		return err
	}
	return book.SaveAs(path)
}

// BenchmarkBucket loads 1,000 Parquet files of 1,000 rows from S3. The baseline is Quern with the same files on disk.
func BenchmarkBucket(b *testing.B) {
	lake, maker := buckettest.New(b), runnertest.New(b, warehousetest.Named(b, "duckdb"))
	dir := filepath.Join(maker.Dir, "lake")
	maker.Exec(fmt.Sprintf(`COPY (SELECT i // 1000 AS part, i AS id, 'order ' || i AS reference, CAST(i %% 10000 / 100 AS decimal(9,2)) AS amount
		FROM range(%d) AS r(i)) TO '%s' (FORMAT parquet, PARTITION_BY (part))`, million, dir))
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.parquet"))
	maker.Must(err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		maker.Must(err)
		lake.Put(filepath.ToSlash(path[len(dir)+1:]), string(content))
	}
	onEach(b, func(b *testing.B, p *bench) {
		p.Write("spaces/bucket.yaml", `datasets: {bucket: {from: {file: "s3://lake/**/*.parquet"}}}`)
		p.Write("spaces/disk.yaml", fmt.Sprintf("datasets: {disk: {from: {file: %q}}}", dir+"/**/*.parquet"))
		p.compare(b, fmt.Sprint(len(paths), "_files"), contest{
			func(int) { p.forget("bucket"); p.forget("disk") },
			func() { p.quern("run", "bucket") },
			func() { p.quern("run", "disk") },
			[2]string{"bucket", "disk"},
		})
	})
}

// BenchmarkDocuments loads a million documents. The baseline only reads and decodes them with the driver, and stores nothing.
func BenchmarkDocuments(b *testing.B) {
	url := warehousetest.MongoDB(b) + "/shop"
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = client.Disconnect(b.Context()) }()
	orders := client.Database("shop").Collection("orders")
	var batch []bson.D
	for i := range million {
		amount, _ := bson.ParseDecimal128(fmt.Sprintf("%d.%02d", i%1000, i%100))
		batch = append(batch, bson.D{
			{Key: "number", Value: i}, {Key: "status", Value: "shipped"}, {Key: "amount", Value: amount},
			{Key: "placed", Value: firstSale.Add(time.Duration(i) * time.Minute)},
			{Key: "customer", Value: bson.D{{Key: "name", Value: fmt.Sprint("customer ", i%5000)}, {Key: "zone", Value: i % 9}}},
		})
		if len(batch) == 10_000 {
			if _, err := orders.InsertMany(b.Context(), batch); err != nil {
				b.Fatal(err)
			}
			batch = batch[:0]
		}
	}
	onEach(b, func(b *testing.B, p *bench) {
		p.Write("quern.yaml", "connections: {shop: \""+url+"\"}\n")
		p.Write("spaces/orders.yaml", "datasets: {orders: {from: {table: orders, connection: shop}}}\n")
		p.compare(b, "million_documents", contest{before: func(int) { p.forget("orders") }, quern: func() { p.quern("run") }, baseline: func() {
			cursor, err := orders.Find(b.Context(), bson.D{})
			p.Must(err)
			for cursor.Next(b.Context()) {
				var document bson.D
				p.Must(cursor.Decode(&document))
			}
			p.Must(cursor.Err())
		}})
		p.expectRows("orders", million)
	})
}
