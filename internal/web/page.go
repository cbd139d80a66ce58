package web

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"thrum/internal/answer"
	"thrum/internal/question"
)

// route is a page.
type route struct {
	path, title, lead string
	// group is its heading in the menu, or "" if it is reached by links alone.
	group, label string
	// takes lists its parameters. One that ends in ! has no field in the form, and "range" is from and to.
	takes       string
	admin       bool
	build, post func(*page)
}

func (r route) accepts(name string) bool {
	if name == "from" || name == "to" {
		name = "range"
	}
	return slices.Contains(strings.Fields(strings.ReplaceAll(r.takes, "!", "")), name)
}

// page is a route as it is being answered. Its exported fields are for the templates.
type page struct {
	Title, Lead, Error string
	Simulated, Reload  bool
	Blocks             []*block

	Site
	route
	ctx      context.Context
	request  *http.Request
	query    url.Values
	now      time.Time
	admin    string
	clusters []string
	redirect string

	asking sync.WaitGroup
	lock   sync.Mutex
	err    error
}

// block is one part of a page. What is set of it is shown, in this order.
type block struct {
	Heading, Lead string
	Half, Plain   bool
	Steps         []step
	Tiles         []tile
	Bars          []bar
	Chart         *chart
	Heats         []heat
	Table         *table
	Paste         string
	Form          *form
	Notes         []string
	Links         []link
}

// IsEmpty is true of a block that is left out.
func (b *block) IsEmpty() bool {
	return b.Steps == nil && b.Tiles == nil && b.Bars == nil && b.Chart == nil && b.Heats == nil && b.Table == nil && b.Form == nil && len(b.Notes) == 0 && b.Paste == ""
}

type link struct {
	Text, To string
	Current  bool
}

type step struct{ Text, Tone, To, Go string }

type tile struct{ Label, Value, Unit, Remark, Tone string }

func (p *page) fail(err error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.err = cmp.Or(p.err, err)
}

func (p *page) loadClusters() {
	clusters, err := p.Sources.Store.Clusters(p.ctx)
	p.fail(err)
	for _, cluster := range clusters {
		p.clusters, p.Simulated = append(p.clusters, cluster.Name), cluster.Simulated
	}
}

func (p *page) finish() { p.asking.Wait() }

func (p *page) add(b block) *block {
	p.Blocks = append(p.Blocks, &b)
	return &b
}

// asked is a question with its answer.
type asked struct {
	*answer.Answer
	name       string
	parameters url.Values
}

// ask takes a question as "apps?group=owner". The page's own parameters go with it, unless the text
// sets them, if only to nothing. After a failure the answer is empty.
func (p *page) ask(text string) asked {
	name, fixed, _ := strings.Cut(text, "?")
	q, parameters := question.Named(name), url.Values{}
	for _, parameter := range q.Parameters {
		if values := p.query[parameter.Name]; values != nil {
			parameters[parameter.Name] = values
		}
	}
	own, _ := url.ParseQuery(fixed) // the pages' own text
	maps.Copy(parameters, own)
	maps.DeleteFunc(parameters, func(name string, values []string) bool { return name != "partition" && values[0] == "" })
	a, err := q.Ask(p.ctx, p.Sources, parameters, p.now)
	if err == nil && a.Missing {
		err = missing(strings.Join(plainNotes(a.Notes), " "))
	}
	if p.fail(err); err != nil {
		a = &answer.Answer{}
	}
	return asked{a, name, parameters}
}

// later asks beside the page's other questions.
func (p *page) later(text string, use func(asked)) {
	p.asking.Go(func() { use(p.ask(text)) })
}

// show adds a table of an answer's columns. See columnsOf for how they are written.
func (p *page) show(b block, text, columns string) {
	own := p.add(b)
	p.later(text, func(a asked) { p.fill(own, a, columns) })
}

func (p *page) fill(b *block, a asked, columns string) {
	b.Table, b.Notes = p.tableOf(a, columns, b.Heading), append(b.Notes, plainNotes(append(a.Notes, a.Summary))...)
	if b.Table == nil {
		if len(b.Notes) == 0 {
			b.Notes = []string{"There is none in this range."}
		}
		return
	}
	all := maps.Clone(a.parameters)
	if delete(all, "offset"); !all.Has("list") {
		all.Set("limit", "100000")
	}
	b.Links = append(b.Links, link{Text: "Download CSV", To: a.name + ".csv?" + all.Encode()})
}

// showList adds a table of the rows in one of an answer's columns, if there are any.
func (p *page) showList(b block, a asked, name, columns string) {
	p.fillList(p.add(b), a, name, columns)
}

func (p *page) fillList(b *block, a asked, name, columns string) {
	if list := listOf(a.Answer, name); list != nil && len(list.Rows) > 0 {
		parameters := maps.Clone(a.parameters)
		parameters.Set("list", name)
		p.fill(b, asked{list, a.name, parameters}, columns)
	}
}

// plainNotes leaves out what the page says in its own way.
func plainNotes(notes []string) (plain []string) {
	for _, note := range notes {
		if note != "" && note != question.SimulatedNote && !strings.Contains(note, "For more, raise limit") && !stepPattern.MatchString(note) {
			plain = append(plain, strings.ReplaceAll(note, "`", ""))
		}
	}
	return plain
}

// to gives the address of a page, with the cluster and the range of this one and some pairs of names and values.
func (p *page) to(path string, pairs ...string) string {
	query, all := url.Values{}, routes()
	i := slices.IndexFunc(all, func(r route) bool { return r.path == path })
	for _, name := range []string{"cluster", "from", "to"} {
		if values := p.query[name]; values != nil && (name == "cluster" || (i >= 0 && all[i].accepts(name))) {
			query[name] = values
		}
	}
	return address(path, query, pairs)
}

// here gives this page's address with some parameters changed.
func (p *page) here(pairs ...string) string {
	query := url.Values{}
	maps.Copy(query, p.query)
	delete(query, "offset")
	return address(p.path, query, pairs)
}

func address(path string, query url.Values, pairs []string) string {
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return strings.TrimSuffix("./"+path+"?"+query.Encode(), "?")
}

type menuGroup struct {
	Heading string
	Links   []link
}

// Menu lists the pages. Those of the admins are only named here: each checks the password itself.
func (p *page) Menu() (groups []menuGroup) {
	all := routes()
	if p.ClaimedAdmin(p.request) != "" && p.isWritable() {
		all = append(all, adminRoutes()...)
	}
	for _, r := range all {
		if r.group == "" {
			continue
		} else if len(groups) == 0 || groups[len(groups)-1].Heading != r.group {
			groups = append(groups, menuGroup{Heading: r.group})
		}
		last := &groups[len(groups)-1]
		last.Links = append(last.Links, link{cmp.Or(r.label, r.title), p.to(r.path), r.path == p.path && p.Error == ""})
	}
	return groups
}
