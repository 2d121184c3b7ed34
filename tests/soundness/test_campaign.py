import campaign
import pytest


@pytest.mark.parametrize("family", campaign.FAMILIES, ids=lambda family: family.__name__)
def test_a_slice_of_the_campaign(family):
    for seed in range(max(6, int(400 * campaign.FAMILIES[family]))):
        assert campaign.run_case(seed, family).total()
