"""The quick ways of making seeded values agree with the plain ones."""

import uuid

from faker import Faker
from hypothesis import given
from hypothesis import strategies as st

from mockserver.simulation.ids import ulid, uuid4
from mockserver.simulation.made_up import company_name


def test_a_company_has_the_name_that_faker_gives_it():
    faker = Faker("en_US")
    for key in map("seed/{}".format, range(300)):
        faker.seed_instance(key)
        assert company_name(key) == faker.company()


@given(st.integers(0, 2**48 - 1), st.integers(0, 2**512))
def test_ids(milliseconds, entropy):
    bits = f"{milliseconds:050b}{entropy % 2**80:080b}"
    digits = ("0123456789ABCDEFGHJKMNPQRSTVWXYZ"[int(bits[at : at + 5], 2)] for at in range(0, 130, 5))
    assert ulid(milliseconds * 1000 + 999, entropy) == "".join(digits)
    assert uuid4(entropy) == str(uuid.UUID(int=entropy % 2**128, version=4))
