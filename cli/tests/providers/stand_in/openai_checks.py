"""What OpenAI and Azure refuse on both of their APIs."""

import re

from exchange import Json, Refused, Request, is_pdf
from providers import Model
from pydantic_core import ErrorDetails
from schemas import check_openai


def type_fault(path: str, fault: ErrorDetails) -> Refused:
    path = re.sub(r"\.(\d+)", r"[\1]", path)
    if fault["type"] == "extra_forbidden":
        message, code = f"Unknown parameter: '{path}'.", "unknown_parameter"
    elif fault["type"] == "missing":
        message = f"Missing required parameter: '{path}'."
        code = "missing_required_parameter"
    else:
        message, code = f"Invalid value for '{path}': {fault['msg']}.", "invalid_value"
    return Refused(message, param=path, code=code)


def find_model(request: Request) -> Model:
    name = str(request.log.model)
    if model := request.provider.models.get(name):
        return model
    if request.host == "azure":
        raise Refused(
            "The API deployment for this resource does not exist. If you created the "
            "deployment within the last 5 minutes, please wait a moment and try again.",
            404,
            code="DeploymentNotFound",
        )
    if request.log.api == "responses":
        message = f"The requested model '{name}' does not exist."
        raise Refused(message, param="model", code="model_not_found")
    message = f"The model `{name}` does not exist or you do not have access to it."
    raise Refused(message, 404, code="model_not_found")


def reasons(model: Model, effort: str | None) -> bool:
    return effort != "none" if effort else model.thinks_by_default


def unsupported(param: str, advice: str = "") -> Refused:
    message = f"Unsupported parameter: '{param}' is not supported with this model."
    return Refused(message + advice, param=param, code="unsupported_parameter")


def check_effort(model: Model, effort: str | None, param: str) -> None:
    if effort and not model.efforts:
        raise unsupported(param)
    if effort and effort not in model.efforts:
        raise Refused(
            f"Unsupported value: '{param}' does not support '{effort}' with this "
            f"model. Supported values are: {', '.join(map(repr, model.efforts))}.",
            param=param,
            code="unsupported_value",
        )


def check_cap(model: Model, cap: int | None, param: str) -> None:
    if cap is not None and cap > model.output_tokens:
        raise Refused(
            f"{param} is too large: {cap}. This model supports at most "
            f"{model.output_tokens} completion tokens, whereas you provided {cap}.",
            param=param,
            code="invalid_value",
        )


def check_schemas(answer: Json, param: str, functions: list[Json]) -> None:
    if answer and not re.fullmatch("[a-zA-Z0-9_-]{1,64}", answer["name"]):
        raise Refused("Invalid 'name': string does not match pattern.", param=param)
    if answer.get("strict"):
        check_openai(answer["schema"], f"response_format '{answer['name']}'", param)
    for index, function in enumerate(functions):
        if function.get("strict"):
            subject = f"function '{function['name']}'"
            check_openai(function["parameters"], subject, f"tools[{index}].parameters")


def check_file(file: Json) -> None:
    if "filename" not in file:
        raise Refused("Missing required parameter: 'filename'.")
    if not is_pdf(file.get("file_data", ""), "data:application/pdf;base64,"):
        raise Refused(
            "Invalid file data: 'file_data'. Expected a base64-encoded data URL with "
            "an application/pdf MIME type.",
            code="invalid_value",
        )
