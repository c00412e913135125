"""The reference is today's docstrings, and those leave out no public name and no argument."""

import re

import pytest

import kkl
from docs import api_reference


def test_the_page_is_current():
    assert api_reference.PAGE.read_text(encoding="utf-8") == api_reference.reference()


def test_every_public_name_is_on_the_page():
    modules = {"baselines", "driver", "laws", "reference_laws", "reproduce"}
    public = {*kkl.__all__, *(f"baselines.{name}" for name in kkl.baselines.__all__)} - modules
    assert public - set(api_reference.NAMES) == set()


@pytest.mark.parametrize("name", api_reference.NAMES)
def test_a_docstring_has_exactly_its_arguments(name):
    keys = re.findall(r"^- `(.*?)`:", api_reference.entry(name), re.M)
    described = {word.lstrip("*") for key in keys for word in key.split(", ")}
    assert described == {each.name for each in api_reference.parameters(name)}
