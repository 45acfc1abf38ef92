"""The dialogs in which a person changes a roll."""

from dataclasses import replace

import msgspec
from fastapi import APIRouter, Response

from flawline.hmi.actions import Id
from flawline.hmi.pages import render
from flawline.hmi.roll_cache import RollCache
from flawline.quality.assessment import Assessment
from flawline.quality.roll_settings import differences, present_settings
from flawline.quality.rolls import NotFound


def roll_dialog_routes(roll_cache: RollCache) -> APIRouter:
    router = APIRouter(prefix="/parts/rolls/{roll_id}")

    @router.get("/correct")
    def correct(roll_id: Id) -> Response:
        with roll_cache.open(roll_id) as (_, roll):
            articles = dict.fromkeys([roll.roll.article, *roll.config.catalogue])
            return render("correct", record=roll.roll, articles=articles)

    @router.get("/regrade")
    def regrade(roll_id: Id) -> Response:
        with roll_cache.open(roll_id) as (_, roll):
            settings = present_settings(roll.config, roll.roll.article)
            record = msgspec.structs.replace(roll.stored.roll, settings=settings.model_dump_json())
            regraded = Assessment(replace(roll.stored, roll=record), roll.config)
            return render("regrade", roll=roll, regraded=regraded, differences=differences(roll.settings, settings))

    @router.get("/gaps/{gap_id}")
    def gap_length(roll_id: Id, gap_id: Id) -> Response:
        with roll_cache.open(roll_id) as (_, roll):
            for gap, at_mm in roll.uncounted_places:
                if gap.id == gap_id:
                    return render("gap", roll=roll, gap=gap, at_mm=at_mm)
        raise NotFound(f"Roll {roll.roll.name} has no gap {gap_id}. The line may have found that nothing passed.")

    return router
