// Every function, method, type and import that go/parser finds, at any depth.
package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"strconv"
)

func rows(path string) [][]any {
	source, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, 0)
	if err != nil {
		log.Fatal(err)
	}
	found := [][]any{}
	add := func(kind, name string, node ast.Node, function *ast.FuncType) {
		parameters := [][]any{}
		if function != nil {
			for _, field := range function.Params.List {
				written := string(source[positions.Position(field.Type.Pos()).Offset:positions.Position(field.Type.End()).Offset])
				if len(field.Names) == 0 {
					parameters = append(parameters, []any{"", written, nil})
				}
				for _, each := range field.Names {
					parameters = append(parameters, []any{each.Name, written, nil})
				}
			}
		}
		found = append(found, []any{kind, name, positions.Position(node.Pos()).Line, parameters})
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			add("function", node.Name.Name, node, node.Type)
		case *ast.ImportSpec:
			module, _ := strconv.Unquote(node.Path.Value)
			add("import", module, node, nil)
		case *ast.TypeSpec:
			add("class", node.Name.Name, node, nil)
			if shape, ok := node.Type.(*ast.InterfaceType); ok {
				for _, member := range shape.Methods.List {
					if function, ok := member.Type.(*ast.FuncType); ok {
						add("function", member.Names[0].Name, member, function)
					}
				}
			}
		}
		return true
	})
	return found
}

func main() {
	var paths []string
	if err := json.NewDecoder(os.Stdin).Decode(&paths); err != nil {
		log.Fatal(err)
	}
	all := [][][]any{}
	for _, path := range paths {
		all = append(all, rows(path))
	}
	json.NewEncoder(os.Stdout).Encode(all)
}
