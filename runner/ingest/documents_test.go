package ingest_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// shop is a project with the connection shop, to a database of its own.
type shop struct {
	project
	orders *mongo.Collection
}

func (s shop) insert(documents ...any) {
	s.T.Helper()
	_, err := s.orders.InsertMany(s.T.Context(), documents)
	s.Must(err)
}

// bytesSent returns how much the server sends during some work.
func (s shop) bytesSent(work func()) int64 {
	count := func() int64 {
		status, err := s.orders.Database().RunCommand(s.T.Context(), bson.M{"serverStatus": 1}).Raw()
		s.Must(err)
		return status.Lookup("network", "bytesOut").AsInt64()
	}
	before := count()
	work()
	return count() - before
}

func TestMongoDB(t *testing.T) {
	url := warehousetest.MongoDB(t)
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Disconnect(t.Context()) }()
	databases := 0
	open := func(p project) shop {
		databases++
		name := fmt.Sprint("shop", databases)
		p.Write("quern.yaml", "connections:\n  shop: "+url+"/"+name+"\n")
		return shop{p, client.Database(name).Collection("orders")}
	}
	t.Run("values", func(t *testing.T) { onEach(t, func(_ *testing.T, p project) { testDocumentValues(open(p)) }) })
	t.Run("sync", func(t *testing.T) { onEach(t, func(_ *testing.T, p project) { testDocumentSync(open(p)) }) })
	t.Run("transfer", func(t *testing.T) { testDocumentTransfer(open(onOne(t))) })
	t.Run("faults", func(t *testing.T) { testDocumentFaults(open(onOne(t))) })
}

func testDocumentValues(s shop) {
	decimal := func(text string) bson.Decimal128 {
		value, err := bson.ParseDecimal128(text)
		s.Must(err)
		return value
	}
	id, at := bson.ObjectID{11: 1}, time.Date(2025, 3, 4, 5, 6, 7, 891e6, time.UTC)
	s.insert(
		bson.M{
			"_id": id, "total": decimal("12345678901234567890.12"), "big": int64(math.MaxInt64), "ratio": 0.25, "placed": at, "zip": "00501",
			"customer": bson.M{"name": `Å "se"`, "since": at, "credit": decimal("12345678901234567.89"), "ref": id},
			"lines":    bson.A{bson.M{"qty": 2}, bson.M{"qty": 3}},
		},
		bson.M{"_id": bson.ObjectID{11: 2}, "Total": decimal("1E+2"), "big": int32(1), "ratio": 3, "placed": nil},
	)
	s.define(`{from: {table: Orders, connection: shop}, fields: [_id, total, big, ratio, zip, {placed: {type: timestamp}}]}`)
	s.run()
	s.expect(`select "_id", total, big, ratio, zip, placed from t`,
		"000000000000000000000001|12345678901234567890.12|9223372036854775807|0.25|00501|2025-03-04 05:06:07.891",
		"000000000000000000000002|100.00|1|3|NULL|NULL")
	if outcome := s.run(); outcome.Status != catalog.Unchanged {
		s.T.Errorf("the second run is %s", outcome.Status)
	}
	s.define(`{from: {table: orders, connection: shop, where: zip is not null}, target: {table: flat},
    fields: [{who: customer.name}, {credit: customer.credit}, {ref: customer.ref}, {items: lines}], steps: [{flatten: {field: items, as: item}}]}`)
	s.run()
	s.expect(`select who, credit, ref, "item.qty" from flat`,
		`Å "se"|12345678901234567.89|000000000000000000000001|2`, `Å "se"|12345678901234567.89|000000000000000000000001|3`)
}

// After any changes that stamp what they update, the table must equal the collection.
func testDocumentSync(s shop) {
	random, held := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	clock := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	put := func(id string, stamp, value any) {
		_, err := s.orders.ReplaceOne(s.T.Context(), bson.M{"_id": id}, bson.M{"code": id, "Stamp": stamp, "n": value}, options.Replace().SetUpsert(true))
		s.Must(err)
		held[id] = fmt.Sprint(id, "|", value)
	}
	for i := range 12 {
		clock = clock.Add(time.Hour)
		put(fmt.Sprint("k", i), clock, i)
	}
	s.define(`{from: {table: orders, connection: shop, sync: {timestamp: stamp}}, fields: [code, n], key: [code]}`)
	for round := range 12 {
		s.run()
		s.expect("select code, n from t", slices.Sorted(maps.Values(held))...)
		for range random.IntN(4) {
			clock = clock.Add(time.Duration(random.IntN(180)) * time.Minute)
			switch id := fmt.Sprint("k", random.IntN(16)); random.IntN(6) {
			case 0:
				_, err := s.orders.DeleteOne(s.T.Context(), bson.M{"_id": id})
				s.Must(err)
				delete(held, id)
			case 1:
				put(fmt.Sprint("late", round), clock.AddDate(-1, 0, 0), round)
			case 2:
				put(id, nil, random.IntN(100))
			case 3:
				put(id, clock.AddDate(500, 0, 0), random.IntN(100))
			default:
				put(id, clock, random.IntN(100))
			}
		}
	}
}

func testDocumentTransfer(s shop) {
	const count, size = 2500, 2000
	var documents []any
	start := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range count {
		documents = append(documents, bson.M{"_id": i, "n": 1, "stamp": start.Add(time.Duration(i) * time.Hour), "note": strings.Repeat("x", size)})
	}
	// No sample sees this document, which spells a field differently and has one that could not be read.
	documents[count/2] = bson.M{"_id": count / 2, "N": 5, "stamp": start, "paid": "01/02/2025"}
	s.insert(documents...)
	little := func(what string) {
		s.T.Helper()
		if sent := s.bytesSent(func() { s.run() }); sent > count*size/10 {
			s.T.Errorf("%s took %d bytes", what, sent)
		}
	}
	s.define(`{from: {table: orders, connection: shop}, fields: [{id: _id}, n]}`)
	little("reading two fields")
	s.expect("select sum(n) from t", fmt.Sprint(count+4))

	s.define(`{from: {table: orders, connection: shop, sync: {timestamp: stamp}}, fields: [{id: _id}, n, note], key: [id], target: {table: synced}}`)
	s.run()
	_, err := s.orders.UpdateByID(s.T.Context(), 7, bson.M{"$set": bson.M{"n": 2, "stamp": start.AddDate(1, 0, 0)}})
	s.Must(err)
	_, err = s.orders.DeleteOne(s.T.Context(), bson.M{"_id": 8})
	s.Must(err)
	little("a sync")
	s.expect("select id, n from synced where id between 6 and 9", "6|1", "7|2", "9|1")

	// A value that the copy's column cannot hold has it made anew.
	_, err = s.orders.UpdateByID(s.T.Context(), 9, bson.M{"$set": bson.M{"n": 1.5, "stamp": start.AddDate(1, 0, 1)}})
	s.Must(err)
	s.run()
	s.expect("select id, n from synced where id between 6 and 9", "6|1", "7|2", "9|1.5")
}

func testDocumentFaults(s shop) {
	var documents []any
	for i := range 300 {
		documents = append(documents, bson.M{"_id": i})
	}
	s.insert(documents...)
	s.define(`{from: {table: orders, connection: shop}}`)
	s.run()

	s.Must(s.orders.Database().Client().Database("admin").RunCommand(s.T.Context(), bson.D{
		{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: bson.M{"times": 1}},
		{Key: "data", Value: bson.M{"failCommands": bson.A{"getMore"}, "closeConnection": true}},
	}).Err())
	s.fails("reading orders")
	for dataset, words := range map[string]string{
		`{from: {table: order, connection: shop}}`:                  `did you mean "orders"`,
		`{from: {sql: select 1, connection: shop}}`:                 "has no SQL",
		`{from: {table: orders, connection: shop, sync: triggers}}`: "cannot have triggers",
	} {
		s.define(dataset)
		s.fails(words)
	}
	s.Write("spaces/s.yaml", "connection: shop\ndatasets: {t: {from: orders}}\n")
	s.fails("can only be a source")
	s.expect("select count(*) from t", "300")

	s.define(`{from: {table: orders, connection: shop}}`)
	_, err := s.orders.DeleteMany(s.T.Context(), bson.M{})
	s.Must(err)
	s.run()
	s.expect("select count(*) from t", "0")
}
