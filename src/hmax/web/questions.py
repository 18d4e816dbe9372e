"""The routes that recognise and explain."""

import io
from typing import Literal

from fastapi import APIRouter, Request, Response

from hmax.memory.memory import Memory
from hmax.web.schemas import Answer, Question
from hmax.web.uploads import described_body, read_upload
from hmax.web.workers import Workers


def question_routes(memory: Memory, workers: Workers) -> APIRouter:
    """The routes that ask a memory about an image."""
    routes = APIRouter()
    # The route reads its own query: FastAPI would take half of a request's overhead to do it.
    query = [
        {"name": name, "in": "query", "schema": schema}
        for name, schema in Question.model_json_schema()["properties"].items()
    ]

    @routes.post("/recognize", openapi_extra={"parameters": query, **described_body()})
    async def recognize(request: Request) -> Answer:
        """Name the object in an image, and with `locate` find taught objects within it.

        The parameters may be in the query or the form.
        """
        upload = await read_upload(request)
        asked, image = Question.model_validate(upload.fields), upload.image

        def answer() -> Answer:
            return Answer.model_validate(memory.recognize(image, **asked.model_dump()))

        return await workers.recognize(answer)

    @routes.post(
        "/explain",
        openapi_extra=described_body(),
        response_class=Response,
        responses={200: {"content": {"image/png": {}}}},
    )
    async def explain(request: Request, view: Literal["answer", "layers"] = "answer") -> Response:
        """A picture of why an image gets its answer, or of the layers that it passes through."""
        upload, picture = await read_upload(request), io.BytesIO()
        image, shown = upload.image, upload.fields.get("view", view)
        await workers.paint(lambda: memory.explain(image).save(picture, view=shown))
        return Response(picture.getvalue(), media_type="image/png")

    return routes
