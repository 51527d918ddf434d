"""All SQL transformation, as a dbt project."""
