{# What fitting asks the engine. Every result is a summary, and is the same in any row order and on any thread count. #}

{# Decimals add up to the same total in any order; doubles do not. #}
{% macro exact(x) %} CAST({{ x }} AS DECIMAL(38, 15)) {% endmacro %}

{% macro label_times(requests, known, periods) %}
-- When each period's last label became known.
SELECT MAX(known) AS known
FROM (
  SELECT known, NTILE({{ periods }}) OVER (ORDER BY known) AS tile
  FROM (SELECT DISTINCT {{ known }} AS known FROM {{ requests }} WHERE label IS NOT NULL) AS times
) AS tiles
GROUP BY tile
ORDER BY 1
{% endmacro %}

{% macro label_counts(requests) %}
SELECT fold, period, label, COUNT(*) AS n FROM {{ requests }} WHERE label IS NOT NULL GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
{% endmacro %}

{% macro group_counts(requests) %}
-- The number of groups whose first label falls in each fold and period.
SELECT fold, period, COUNT(*) AS n
FROM (SELECT fold, MIN(period) AS period FROM {{ requests }} WHERE label IS NOT NULL GROUP BY fold, group_hash) AS firsts
GROUP BY 1, 2
{% endmacro %}

{% macro sample(requests, order, size) %}
-- Requests picked by a hash of what they are, not of where they stand.
SELECT * FROM {{ requests }}
ORDER BY {{ d.digest("CONCAT_WS('|', " ~ order | join(", ") ~ ")") }}
LIMIT {{ size }}
{% endmacro %}

{% macro ages(rows, tiles) %}
-- Evenly spaced quantiles of how long before the cutoff the visible rows happened.
SELECT MAX(-elapsed) AS age
FROM (SELECT elapsed, NTILE({{ tiles }}) OVER (ORDER BY elapsed DESC) AS tile FROM {{ rows }}) AS tiles
GROUP BY tile
ORDER BY 1
{% endmacro %}

{% macro levels(lexicon, levels) %}
-- How many codes each level changes, and the codes that roll up to nothing.
{% set unknown %}COALESCE({{ levels[1:] | map("level") | join(", ") }}, NULL) IS NULL{% endset %}
SELECT
{% for level in levels[1:] %}
  COUNT(CASE WHEN {{ level | level }} <> COALESCE({{ levels[:loop.index] | reverse | map("level") | join(", ") }}, NULL) THEN 1 END) AS {{ level | level }},
{% endfor %}
  COUNT(DISTINCT CASE WHEN {{ unknown }} THEN {{ "" | level }} END) AS unknown,
  MIN(CASE WHEN {{ unknown }} THEN {{ "" | level }} END) AS example
FROM {{ lexicon }}
{% endmacro %}

{% macro tally(holdings, numeric) %}
-- One row per value and cell. A cell is a fold, a period and a class; -1 holds the rows without a label.
SELECT value, cell, SUM(n) AS n, CAST(SUM(holders) AS BIGINT) AS holders{{ ", " ~ d.double("SUM(label_sum)") ~ " AS label_sum" if numeric }}
FROM {{ holdings }}
GROUP BY value, cell
{% endmacro %}

{% macro vocabulary(tally, witnesses, min_support, labelled, size) %}
{% set rows = " WHERE cell >= 0" if labelled else "" %}
-- The values that enough groups hold, those in the most rows first.
SELECT value
FROM {{ tally }}
WHERE {{ "cell >= 0" if labelled else "TRUE" }}
{% if min_support > 1 %}
  AND value IN (
    SELECT value FROM {{ witnesses }}{{ rows }} GROUP BY value
    HAVING {{ "MIN(group_hash) < MAX(group_hash)" if min_support == 2 else "COUNT(DISTINCT group_hash) >= " ~ min_support }}
  )
{% endif %}
GROUP BY value
ORDER BY SUM(holders) DESC, value
LIMIT {{ size }}
{% endmacro %}

{% macro choices(vocabulary) %}
SELECT value, ROW_NUMBER() OVER (ORDER BY value) - 1 AS choice FROM {{ vocabulary }} ORDER BY value
{% endmacro %}

{% macro class_counts(tally, choices, numeric) %}
SELECT v.choice, t.cell, t.n, t.holders{{ ", t.label_sum" if numeric }}
FROM {{ tally }} AS t
JOIN {{ choices }} AS v ON v.value = t.value
WHERE t.cell >= 0
ORDER BY t.cell, v.choice
{% endmacro %}

{% macro shares(chosen, requests) %}
-- For the variance of each value's share of a bag. A bag's shares add up to 1, so their sum also counts the bags.
SELECT choice, cell, {{ d.double("SUM(" ~ exact("share") ~ ")") }} AS shares, {{ d.double("SUM(" ~ exact("share * share * 1e6") ~ ")") }} / 1e6 AS squares
FROM (
  SELECT c.choice, r.cell, c.n / SUM(c.n) OVER (PARTITION BY c.id) AS share
  FROM {{ chosen }} AS c
  JOIN {{ requests }} AS r ON r.id = c.id
  WHERE r.cell >= 0
) AS bags
GROUP BY choice, cell
ORDER BY cell, choice
{% endmacro %}
