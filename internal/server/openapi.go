package server

import (
	"net/url"
	"reflect"
	"strings"
	"time"

	"thrum/internal/answer"
	"thrum/internal/change"
	"thrum/internal/question"
	"thrum/internal/report"
	"thrum/store"
)

type object = map[string]any

// schemas describes Go's types by their JSON tags, each struct once.
type schemas object

func (s schemas) of(t reflect.Type) object {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case kind == reflect.Pointer:
		return s.of(t.Elem())
	case kind == reflect.Slice, kind == reflect.Array:
		return object{"type": "array", "nullable": true, "items": s.of(t.Elem())}
	case kind == reflect.Map:
		return object{"type": "object", "nullable": true, "additionalProperties": s.of(t.Elem())}
	case kind == reflect.Interface:
		return object{"nullable": true}
	case kind != reflect.Struct:
		names := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number"}
		return object{"type": names[kind]}
	}
	if name := t.String(); s[name] == nil {
		properties := object{}
		s[name] = object{"type": "object", "properties": properties}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				properties[key] = s.of(field.Type)
			}
		}
	}
	return object{"$ref": "#/components/schemas/" + t.String()}
}

type failure struct {
	Error string `json:"error"`
}

func content[T any](s schemas, description string) object {
	return object{"description": description, "content": object{"application/json": object{"schema": s.of(reflect.TypeFor[T]())}}}
}

func operation(s schemas, q answer.Question, reply object) object {
	parameters := []object{}
	for _, p := range q.Parameters {
		schema := object{"type": "string"}
		if p.Choices != nil {
			schema["enum"] = p.Choices
		}
		if p.Default != "" {
			schema["default"] = p.Default
		}
		if p.Repeats {
			schema = object{"type": "array", "items": schema}
		}
		parameters = append(parameters, object{"name": p.Name, "in": "query", "description": p.Help, "schema": schema})
	}
	return object{"operationId": q.Name, "summary": q.Summary, "parameters": parameters, "responses": object{"200": reply, "default": content[failure](s, "What went wrong")}}
}

// openAPI describes the API, from its questions and its types.
func openAPI() object {
	s, paths := schemas{}, object{}
	rows := content[answer.Answer](s, "Rows, with the name and unit of each column")
	for _, q := range question.All() {
		paths["/"+q.Name] = object{"get": operation(s, q.Question, rows)}
	}
	post := func(name, summary string, body, reply object) object {
		own := operation(s, answer.Question{Name: name, Summary: summary}, reply)
		own["requestBody"] = body
		return own
	}
	letters, plan := question.Named("report").Question, content[store.Plan](s, "The plan, or how far it is")
	letters.Name, letters.Summary = "letters", "Give reports as they would be mailed"
	paths["/letters"] = object{"get": operation(s, letters, content[[]report.Letter](s, "Each report's subject, text and HTML"))}
	paths["/questions"] = object{"get": operation(s, answer.Question{Name: "questions", Summary: "List the questions"}, content[answer.Catalogue](s, "Each with its parameters"))}
	paths["/trace"] = object{"get": operation(s, question.TraceQuestion(), object{"description": "A job on each line", "content": object{"application/jsonl": object{}}})}
	paths["/plans"] = object{"post": post("ask-for-plan", question.PlanQuestion().Summary, content[store.PlanRequest](s, "The flags of thrum plan, as parameters"), plan)}
	backfill := content[store.Backfill](s, "The backfill, and how far it is")
	paths["/backfills"] = object{"post": post("ask-for-backfill", question.BackfillQuestion().Summary+"; it takes an admin", content[url.Values](s, "The flags of thrum backfill"), backfill)}
	for name, reply := range map[string]object{"plan": plan, "backfill": backfill} {
		paths["/"+name+"s/{id}"] = object{"get": operation(s, answer.Question{Name: name, Summary: "Show a " + name}, reply),
			"parameters": []object{{"name": "id", "in": "path", "required": true, "schema": object{"type": "integer"}}}}
	}
	paths["/changes"] = object{"get": operation(s, question.Named("changes").Question, rows),
		"post": post("change", "Preview or make a change; making one takes an admin", content[change.Request](s, "The change"), rows)}
	paths["/test-mail"] = object{"post": post("test-mail", "Mail one report; it takes an admin", content[report.Test](s, "Which, and to whom"), content[report.Letter](s, "What was sent"))}
	return object{"openapi": "3.0.3", "info": object{"title": "Thrum", "version": "1"}, "servers": []object{{"url": "/api/v1"}}, "paths": paths,
		"security": []object{{}, {"login": []string{}}}, "components": object{"schemas": s, "securitySchemes": object{"login": object{"type": "http", "scheme": "basic"}}}}
}
