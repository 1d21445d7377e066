// Package heapfloor spares a short command most of its garbage collections, by making the heap seem larger than it is.
// It imports nothing, so it is initialized before the libraries whose own start-up would set off the first collection.
package heapfloor

// Floor is never touched, so it takes no memory.
var Floor = make([]byte, 24<<20)
