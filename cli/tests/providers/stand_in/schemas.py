"""The subsets of JSON Schema that Anthropic and OpenAI's strict mode enforce."""

from collections.abc import Iterator

from exchange import Json, Refused

# No limit is published. In one measurement 68 properties compiled and 80 did not.
TOO_MANY_FOR_ANTHROPIC = 60
STRUCTURE = {"type", "properties", "required", "additionalProperties", "items", "enum"}
SHARED = STRUCTURE | {"const", "anyOf", "$ref", "$defs", "format", "pattern"}
SHARED |= {"title", "description", "default", "$schema", "minItems"}
ANTHROPIC = SHARED | {"allOf"}
OPENAI = SHARED | {"maxItems", "minLength", "maxLength", "multipleOf"}
OPENAI |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}

Place = tuple[str, ...]


def resolve(schema: Json, root: Json) -> Json:
    if "$ref" not in schema:
        return schema
    for step in schema["$ref"].split("/")[1:]:
        root = root[step]
    return root


def walk(schema: Json, root: Json, place: Place = ()) -> Iterator[tuple[Place, Json]]:
    """Every subschema, once for each place in which it is used."""
    if len(place) > 60:
        raise Refused("Too many recursive definitions in schema")
    schema = resolve(schema, root)
    yield place, schema
    for name, child in schema.get("properties", {}).items():
        yield from walk(child, root, (*place, "properties", name))
    if "items" in schema:
        yield from walk(schema["items"], root, (*place, "items"))
    for keyword in ("anyOf", "allOf"):
        for index, child in enumerate(schema.get(keyword, [])):
            yield from walk(child, root, (*place, keyword, str(index)))


def count_properties(schema: Json | None) -> int:
    nodes = walk(schema, schema) if schema else ()
    return sum(len(node.get("properties", {})) for _, node in nodes)


def is_open(node: Json) -> bool:
    return (
        node.get("type") == "object" and node.get("additionalProperties") is not False
    )


def check_anthropic(schema: Json, field: str) -> None:
    for _, node in walk(schema, schema):
        start = f"{field}: For '{node.get('type')}' type,"
        if unknown := sorted(node.keys() - ANTHROPIC):
            raise Refused(f"{start} property '{unknown[0]}' is not supported")
        if node.get("minItems", 0) > 1:
            raise Refused(
                f"{start} 'minItems' values other than 0 or 1 are not supported"
            )
        if is_open(node):
            raise Refused(
                f"{start} 'additionalProperties' must be explicitly set to false"
            )
        if node.get("enum") == []:
            raise Refused(f"{field}: Enum must be a non-empty array")
    if count_properties(schema) >= TOO_MANY_FOR_ANTHROPIC:
        raise Refused(
            "The compiled grammar is too large, which would cause performance issues. "
            "Simplify your tool schemas or reduce the number of strict tools."
        )


def check_openai(schema: Json, subject: str, param: str) -> None:
    if fault := next(openai_faults(schema), None):
        message = f"Invalid schema for {subject}: {fault}"
        raise Refused(message, param=param, code="invalid_json_schema")


def openai_faults(schema: Json) -> Iterator[str]:
    if schema.get("type") != "object":
        yield "schema must be a JSON Schema of 'type: \"object\"'."
    for place, node in walk(schema, schema):
        start = f"In context={place},"
        for keyword in sorted(node.keys() - OPENAI):
            yield f"{start} '{keyword}' is not permitted."
        if not node.keys() & {"type", "anyOf"}:
            yield f"{start} schema must have a 'type' key."
        if node.get("enum") == []:
            yield f"{start} 'enum' must not be empty."
        if is_open(node):
            yield (
                f"{start} 'additionalProperties' is required to be supplied "
                "and to be false."
            )
        for name in sorted(
            node.get("properties", {}).keys() - node.get("required", [])
        ):
            yield (
                f"{start} 'required' is required to be supplied and to be an array "
                f"including every key in properties. Missing '{name}'."
            )
    if sum(len(node.get("enum", [])) for _, node in walk(schema, schema)) > 1000:
        yield "Expected at most 1000 enum values in total within a single schema."
    if count_properties(schema) > 5000:
        yield "Expected at most 5000 object properties in total."
