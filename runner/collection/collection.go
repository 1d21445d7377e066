// Package collection fetches the documents of a MongoDB collection, as a series of BSON documents.
package collection

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/quern-dev/quern/internal/loopback"
	"github.com/quern-dev/quern/runner/fault"
)

const (
	key = "_id"
	// connectTimeout holds unless the URL has its own serverSelectionTimeoutMS.
	connectTimeout = 10 * time.Second
	// sampled is how many documents at each end of a collection are asked for the names of their fields.
	sampled = 1000
)

// Collection is an open collection.
type Collection struct {
	client     *mongo.Client
	collection *mongo.Collection
}

// Open connects, and finds a collection by its name in the URL's database, or as database.collection.
// One that does not exist is a fault.ErrNotFound, although the server would read it as empty.
func Open(ctx context.Context, url, name string) (*Collection, error) {
	address, err := connstring.ParseAndValidate(url)
	if err != nil {
		return nil, err
	}
	settings := options.Client().SetAppName("quern").SetServerSelectionTimeout(connectTimeout).ApplyURI(url)
	if needsTLS(address) {
		settings.SetTLSConfig(&tls.Config{})
	}
	client, err := mongo.Connect(settings)
	if err != nil {
		return nil, err
	}
	c := &Collection{client: client}
	c.collection, err = find(ctx, client, address.Database, name)
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// needsTLS reports whether a URL that says nothing of TLS leads off this machine. The driver would then connect in the clear.
func needsTLS(address *connstring.ConnString) bool {
	return !address.SSLSet && slices.ContainsFunc(address.Hosts, func(host string) bool {
		if name, _, err := net.SplitHostPort(host); err == nil {
			host = name
		}
		return !loopback.Is(strings.Trim(host, "[]")) && !strings.HasSuffix(host, ".sock")
	})
}

func find(ctx context.Context, client *mongo.Client, home, name string) (*mongo.Collection, error) {
	var tries [][2]string
	if home != "" {
		tries = append(tries, [2]string{home, name})
	}
	if database, rest, qualified := strings.Cut(name, "."); qualified {
		tries = append(tries, [2]string{database, rest})
	}
	if tries == nil {
		return nil, fault.New(fault.ErrNotFound, "the URL names no database; add one as in mongodb://host/shop, or write table: shop.%s", name)
	}
	var known []string
	for _, try := range tries {
		database := client.Database(try[0])
		names, err := database.ListCollectionNames(ctx, bson.D{}, options.ListCollections().SetAuthorizedCollections(true))
		if err != nil {
			return nil, err
		}
		known = append(known, names...)
		if !slices.Contains(names, try[1]) {
			names = slices.DeleteFunc(names, func(other string) bool { return !strings.EqualFold(other, try[1]) })
			if len(names) != 1 {
				continue
			}
			try[1] = names[0]
		}
		return database.Collection(try[1]), nil
	}
	return nil, fault.NotFound("collection", name, known)
}

// Close disconnects.
func (c *Collection) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.client.Disconnect(ctx) // nothing was written
}

// Request chooses documents and their fields.
type Request struct {
	// Needs, if set, reports whether a field is wanted. The key always is.
	Needs func(field string) bool
	// Stamp names the field that says when a document last changed, in any case. It may be empty.
	Stamp string
	// From, if set, divides the documents into the older ones, whose stamp is a date before it, and the recent ones.
	From time.Time
}

// Fetch writes the recent documents. It returns their latest stamp that is not in the future, or zero if none is a date.
func (c *Collection) Fetch(ctx context.Context, request Request, out io.Writer) (newest time.Time, err error) {
	began := time.Now()
	names, err := c.fieldNames(ctx, request)
	if err != nil {
		return newest, err
	}
	stamp, filter, choice := spelling(request.Stamp, names), bson.D{}, newFieldChoice(request.Needs)
	if !request.From.IsZero() {
		filter = bson.D{{Key: stamp, Value: bson.D{{Key: "$not", Value: before(request.From)}}}}
	}
	err = c.write(ctx, filter, choice.projection(names), out, func(document bsoncore.Document) bsoncore.Document {
		if stamp == "" {
			return choice.trim(document)
		}
		if millis, isDate := document.Lookup(stamp).DateTimeOK(); isDate {
			if at := time.UnixMilli(millis); at.After(newest) && !at.After(began) {
				newest = at
			}
		}
		return choice.trim(document)
	})
	return newest, err
}

// FetchOlderKeys writes a document with only the key for each of the older ones.
func (c *Collection) FetchOlderKeys(ctx context.Context, request Request, out io.Writer) error {
	names, err := c.fieldNames(ctx, request)
	if err != nil {
		return err
	}
	filter := bson.D{{Key: spelling(request.Stamp, names), Value: before(request.From)}}
	return c.write(ctx, filter, bson.D{{Key: key, Value: 1}}, out, func(document bsoncore.Document) bsoncore.Document { return document })
}

// before matches only dates, since the server compares values of one type.
func before(from time.Time) bson.D { return bson.D{{Key: "$lt", Value: from}} }

// spelling returns a name in the case that the documents have it in.
func spelling(name string, names []string) string {
	i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	if i < 0 || slices.Contains(names, name) {
		return name
	}
	return names[i]
}

// fieldNames lists the fields of the first and the last documents, if the request needs them. Their values stay on the server.
func (c *Collection) fieldNames(ctx context.Context, request Request) (names []string, err error) {
	if request.Needs == nil && request.Stamp == "" {
		return nil, nil
	}
	for _, direction := range []int{1, -1} {
		cursor, err := c.collection.Aggregate(ctx, bson.A{
			bson.M{"$sort": bson.M{key: direction}},
			bson.M{"$limit": sampled},
			bson.M{"$project": bson.M{"name": bson.M{"$map": bson.M{"input": bson.M{"$objectToArray": "$$ROOT"}, "in": "$$this.k"}}}},
			bson.M{"$unwind": "$name"},
			bson.M{"$group": bson.M{key: "$name"}},
		})
		var found []struct {
			Name string `bson:"_id"`
		}
		if err == nil {
			err = cursor.All(ctx, &found)
		}
		if err != nil {
			return nil, fmt.Errorf("listing the fields: %w", err)
		}
		for _, field := range found {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// write fails unless the server has said that the last document has been sent.
func (c *Collection) write(ctx context.Context, filter, projection bson.D, out io.Writer, each func(bsoncore.Document) bsoncore.Document) error {
	cursor, err := c.collection.Find(ctx, filter, options.Find().SetProjection(projection))
	if err != nil {
		return err
	}
	defer func() { _ = cursor.Close(ctx) }() // the server drops it in time
	buffer := bufio.NewWriterSize(out, 256<<10)
	for cursor.Next(ctx) {
		if _, err := buffer.Write(each(bsoncore.Document(cursor.Current))); err != nil {
			return err
		}
	}
	return errors.Join(cursor.Err(), buffer.Flush())
}
