// Package xlsx streams the cells of a workbook's sheet, with their types.
//
// It does not use excelize, whose row iterator gives neither a cell's type nor its format, and so cannot tell a date from a number.
// The calls of excelize that can tell hold the whole sheet in memory.
package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

const (
	// maxUnpacked bounds all the parts of a workbook together. Package zip holds each part to the size that it declares.
	maxUnpacked = 2 << 30
	// maxSmallPart bounds a part that is read whole, and one element of any other.
	maxSmallPart = 64 << 20
)

// Sheet is one sheet of an open workbook.
type Sheet struct {
	part    *zip.File
	strings *sharedStrings
	// formats says how each cell style shows a number.
	formats []numberFormat
	is1904  bool
	// Visible names, in quotes, the sheets of its workbook that are not hidden.
	Visible []string
}

// Open finds a sheet by its name, ignoring case. Without a name it takes the first that is not hidden.
func Open(ctx context.Context, content io.ReaderAt, size int64, name string) (*Sheet, error) {
	parts, err := openArchive(content, size)
	if err != nil {
		return nil, err
	}
	root, err := parts.relationships("")
	if err != nil {
		return nil, err
	}
	main := root.ofKind("officeDocument")
	var book workbook
	if err := parts.decode(main, &book); err != nil {
		return nil, err
	}
	related, err := parts.relationships(main)
	if err != nil {
		return nil, err
	}
	target, err := book.find(name, related)
	if err != nil {
		return nil, err
	}
	sheet := &Sheet{strings: &sharedStrings{}, is1904: book.Properties.Date1904, Visible: book.visible()}
	sheet.part, err = parts.find(target)
	if err != nil {
		return nil, err
	}
	if target := related.ofKind("styles"); target != "" {
		var all styles
		if err := parts.decode(target, &all); err != nil {
			return nil, err
		}
		sheet.formats = all.formats()
	}
	// Some writers list the part although they have no strings to put in it.
	if part := parts[strings.ToLower(related.ofKind("sharedStrings"))]; part != nil {
		if err := sheet.strings.read(ctx, part); err != nil {
			sheet.Close()
			return nil, err
		}
	}
	return sheet, nil
}

// Close frees what the sheet keeps on disk.
func (s *Sheet) Close() { s.strings.close() }

// archive holds the parts of a workbook by their paths, in lower case.
type archive map[string]*zip.File

func openArchive(content io.ReaderAt, size int64) (archive, error) {
	start := make([]byte, 4)
	_, _ = content.ReadAt(start, 0) // package zip meets the same error
	if bytes.Equal(start, []byte{0xD0, 0xCF, 0x11, 0xE0}) {
		return nil, errors.New("the workbook has a password, or the old .xls format; save it as .xlsx without a password")
	}
	packed, err := zip.NewReader(content, size)
	if err != nil {
		return nil, fmt.Errorf("not a whole .xlsx workbook; was it cut short, or is it another kind of file? (%w)", err)
	}
	parts, room := archive{}, uint64(maxUnpacked)
	for _, part := range packed.File {
		if part.UncompressedSize64 > room {
			return nil, fmt.Errorf("the workbook unpacks to more than %d GiB; split it, or save the sheet as CSV", maxUnpacked>>30)
		}
		room -= part.UncompressedSize64
		parts[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(part.Name, `\`, "/"), "/"))] = part
	}
	return parts, nil
}

func (a archive) find(name string) (*zip.File, error) {
	if part := a[strings.ToLower(name)]; part != nil {
		return part, nil
	}
	return nil, fmt.Errorf("not a whole .xlsx workbook: it lacks the part %q", name)
}

func (a archive) decode(name string, into any) error {
	part, err := a.find(name)
	if err != nil {
		return err
	}
	if part.UncompressedSize64 > maxSmallPart {
		return fmt.Errorf("the workbook's part %s unpacks to more than %d MiB", name, maxSmallPart>>20)
	}
	content, err := part.Open()
	if err != nil {
		return damaged(part, err)
	}
	defer func() { _ = content.Close() }()
	text, err := io.ReadAll(content) // only its end shows whether the checksum holds
	if err == nil {
		err = xml.Unmarshal(text, into)
	}
	if err != nil {
		return damaged(part, err)
	}
	return nil
}

func damaged(part *zip.File, cause error) error {
	return fmt.Errorf("the workbook is damaged in %s: %w", part.Name, cause)
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

type relationships []relationship

// relationships lists what a part refers to, each by its kind and its full path.
func (a archive) relationships(part string) (relationships, error) {
	folder, name := path.Split(part)
	var list struct {
		All relationships `xml:"Relationship"`
	}
	err := a.decode(folder+"_rels/"+name+".rels", &list)
	for i, each := range list.All {
		target, absolute := strings.CutPrefix(each.Target, "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		list.All[i].Type, list.All[i].Target = path.Base(each.Type), target
	}
	return list.All, err
}

func (all relationships) ofKind(kind string) (target string) {
	if i := slices.IndexFunc(all, func(each relationship) bool { return each.Type == kind }); i >= 0 {
		return all[i].Target
	}
	return ""
}

type workbook struct {
	Properties struct {
		Date1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		ID    string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

func (w workbook) visible() (names []string) {
	for _, sheet := range w.Sheets {
		if isVisible(sheet.State) {
			names = append(names, fmt.Sprintf("%q", sheet.Name))
		}
	}
	return names
}

func isVisible(state string) bool { return state == "" || state == "visible" }

// find returns the path of a sheet's part. It passes over the sheets that are charts.
func (w workbook) find(name string, related relationships) (string, error) {
	var names []string
	for _, sheet := range w.Sheets {
		i := slices.IndexFunc(related, func(each relationship) bool { return each.ID == sheet.ID && each.Type == "worksheet" })
		if i < 0 {
			continue
		}
		if name == "" && isVisible(sheet.State) || strings.EqualFold(strings.TrimSpace(sheet.Name), strings.TrimSpace(name)) {
			return related[i].Target, nil
		}
		names = append(names, fmt.Sprintf("%q", sheet.Name))
	}
	if name == "" {
		return "", errors.New("the workbook has no visible sheet of cells; name a hidden one with the `sheet` option")
	}
	return "", fmt.Errorf("the workbook has no sheet %q; it has %s", name, strings.Join(names, ", "))
}
