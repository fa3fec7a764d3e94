# frozen_string_literal: true

# On the load path only under the Numo alias.
require_relative "../../../linalg"
