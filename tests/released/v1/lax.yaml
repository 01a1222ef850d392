name: lax
extends: shop/constitution.yaml
disable: returned-first
