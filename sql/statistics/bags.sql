{#
Statistics of a bag. Each row is a value and its count `n`. `w(kind)` names a per-value weight from the reference of
the class in question (acora/planning/references.py), and `w.all(kind)` one from all classes together. Weights are null
for a value that the reference has not seen, which drops it from their sums.
#}

{% macro distinct(s, w, variant) %} {{ s.count("*") }} {% endmacro %}

{% macro entropy(s, w, variant) %}
CASE WHEN {{ s.count("*") }} = 1 THEN 0 ELSE LN({{ s.sum("n") }}) - {{ s.sum("n * LN(n)") }} / {{ s.sum("n") }} END
{% endmacro %}

{# A tie goes to the value that sorts first. #}
{% macro mode(s, w, variant) %} {{ d.part(s.min(d.ranked(["-n", "value"])), 2) }} {% endmacro %}

{% macro unseen(s, w, variant) %} {{ s.sum("n") }} - COALESCE({{ _size(s, w) }}, 0) {% endmacro %}

{% macro cosine(s, w, variant) %}
ABS(1 - {{ s.sum("n * " ~ w("unit")) }} / SQRT({{ s.sum("n * n * " ~ w.all("seen")) }}))
{% endmacro %}

{% macro euclidean(s, w, variant) %} {{ _root_of_squares(s, w, w.all("seen"), w("square")) }} {% endmacro %}
{% macro mahalanobis(s, w, variant) %} {{ _root_of_squares(s, w, w.all("precision"), w("scaled_square")) }} {% endmacro %}

{# The values outside the bag add their whole share, which is 1 less the share of those inside. #}
{% macro manhattan(s, w, variant) %}
ABS(1 + {{ s.sum("ABS(n / bag_size - " ~ w("share") ~ ") - " ~ w("share") ~ " * " ~ w.all("seen")) }})
{% endmacro %}

{% macro log_likelihood(s, w, variant) %} {{ s.sum("n * " ~ w("log_share")) }} {% endmacro %}

{% macro discriminative_count(s, w, variant) %} COALESCE({{ s.sum("n * " ~ w(variant)) }}, 0) {% endmacro %}

{# Over the bag's distinct values. An unseen one is at the prior, which is 0. #}
{% macro log_odds(s, w, variant) %}
{% set odds = "COALESCE(" ~ w("log_odds") ~ ", 0)" %}
{{ s.max(odds) if variant == "max" else s.sum(odds) }}{{ " / " ~ s.count("*") if variant == "mean" }}
{% endmacro %}

{% macro difference(to_class, to_rest) %} ({{ to_class }}) - ({{ to_rest }}) {% endmacro %}

{% macro _size(s, w) %} {{ s.sum("n * " ~ w.all("seen")) }} {% endmacro %}

{#
The root of the sum of scale (n / size - share)^2, multiplied out so that only the bag's own values are read. What is
left below the rounding error of that subtraction is 0.
#}
{% macro _root_of_squares(s, w, scale, of_reference) %}
{% set size = _size(s, w) | trim %}
{% set squares = s.sum("n * n * " ~ scale) ~ " / (" ~ size ~ " * " ~ size ~ ") + " ~ s.max(of_reference) %}
{% set total = squares ~ " - 2 * " ~ s.sum("n * " ~ w("share") ~ " * " ~ scale) ~ " / " ~ size %}
CASE WHEN {{ total }} < 1e-14 * ({{ squares }}) THEN 0 ELSE SQRT({{ total }}) END
{% endmacro %}
