"""The routes that list, teach, rename and forget."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from hmax.base.errors import HmaxError
from hmax.base.limits import MAX_UPLOAD_BYTES
from hmax.images.boxes import SIDES, Edges, parse_box
from hmax.images.formats import IMAGE_SUFFIXES
from hmax.images.labels import NO_OBJECT, clean_label
from hmax.memory.memory import Memory
from hmax.memory.storage.images import suffix
from hmax.web import schemas
from hmax.web.uploads import Upload, described_body, read_upload
from hmax.web.workers import Workers

# A label is never part of a route's path, where browsers would rewrite "a/b" and "..".
Label = Annotated[str, Query(description="The object's label.")]
_MEDIA_TYPES = {".jpg": "image/jpeg", ".png": "image/png"}


def object_routes(memory: Memory, workers: Workers) -> APIRouter:
    """The routes of a memory's objects and examples."""
    routes = APIRouter()

    @routes.get("/memory")
    def summary() -> schemas.Summary:
        """The memory's name and size, and what the server accepts."""
        return schemas.Summary(
            name=memory.path.name,
            preset=memory.settings.preset,
            objects=memory.n_objects,
            examples=len(memory),
            backgrounds=len(memory.backgrounds()),
            threshold=memory.threshold,
            max_upload_bytes=MAX_UPLOAD_BYTES,
            image_suffixes=sorted(IMAGE_SUFFIXES),
        )

    @routes.get("/objects")
    def list_objects(
        search: str = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> schemas.ObjectPage:
        """A page of the objects whose labels contain `search`, in any letter case."""
        found = memory.objects(search, offset, limit + 1)
        page = [schemas.Object.model_validate(one) for one in found[:limit]]
        return schemas.ObjectPage(objects=page, more=len(found) > limit)

    async def lesson(upload: Upload, label: str | None, box: Edges | None) -> schemas.Taught:
        choices = {"names": upload.names, "boxes": box, "background": label is None}
        taught = await workers.teach(partial(memory.teach, upload.images, label, **choices))  # type: ignore[arg-type]
        if len(taught.errors) == len(upload.images):
            raise taught.errors[0]
        fields = {"label": label or NO_OBJECT, "errors": [str(error) for error in taught.errors]}
        return schemas.Taught.model_validate({**taught._asdict(), "moved": taught.moved, **fields})

    @routes.post("/objects", openapi_extra=described_body("label", "box", *SIDES, several=True))
    async def teach(
        request: Request,
        label: str | None = None,
        box: Annotated[str | None, Query(description="left,top,right,bottom, in pixels.")] = None,
    ) -> schemas.Taught:
        """Teach images under `label`, and within any `box`. 422 if none can be read.

        Both may be in the query or the form, and a box may also come as its four sides.
        """
        upload = await read_upload(request)
        fields = upload.fields
        if label is None and "label" not in fields:
            raise HmaxError("The request names no object; add ?label=NAME.")
        sides = [fields.get(side, "") for side in SIDES]
        edges = parse_box(fields["box"].split(",") if fields.get("box") else sides)
        return await lesson(upload, clean_label(fields.get("label", "")), edges)

    @routes.post("/backgrounds", openapi_extra=described_body(several=True))
    async def teach_backgrounds(request: Request) -> schemas.Taught:
        """Teach images that show no object. 422 if none can be read."""
        return await lesson(await read_upload(request), None, None)

    @routes.get("/backgrounds")
    def list_backgrounds() -> list[schemas.Example]:
        """The backgrounds. Their images are read and erased as those of examples are."""
        return [schemas.Example.model_validate(one) for one in memory.backgrounds()]

    @routes.patch("/objects", status_code=204, responses={409: {"model": schemas.Problem}})
    def rename(label: Label, renaming: schemas.Renaming) -> None:
        """Give an object another label. 409 if that is taken and `merge` is not set."""
        memory.rename(label, renaming.label, merge=renaming.merge)

    @routes.delete("/objects", status_code=204)
    def forget(label: Label) -> None:
        """Forget an object and erase its images."""
        memory.forget(label)

    @routes.get("/objects/examples")
    def list_examples(label: Label) -> list[schemas.Example]:
        """An object's examples, in the order taught."""
        return [schemas.Example.model_validate(one) for one in memory.examples(label)]

    image: dict[str, Any] = {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}

    @routes.get("/examples/{example_id}", response_class=Response, responses={200: image})
    def example_image(example_id: int) -> Response:
        """The memory's copy of an example's image."""
        data = memory.image(example_id)
        return Response(data, media_type=_MEDIA_TYPES[suffix(data)])

    @routes.patch("/examples/{example_id}", status_code=204)
    def relabel_example(example_id: int, relabelling: schemas.Relabelling) -> None:
        """Move one example to another object, which may be a new one."""
        memory.relabel(relabelling.label, example_id)

    @routes.delete("/examples/{example_id}", status_code=204)
    def remove_example(example_id: int) -> None:
        """Erase one example, and its object if that has no other."""
        memory.remove(example_id)

    return routes
