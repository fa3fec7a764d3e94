# frozen_string_literal: true

require_relative "choices"
require_relative "literals"
require_relative "subscripts"
require_relative "types"

module Recorder
  # The candidate snippets of one file of cases. Each file in areas/ defines one, by a block that runs in an instance.
  class Area
    include Choices
    include Literals
    include Subscripts

    def self.definitions = @definitions ||= {}

    def self.define(name, &block) = definitions[name] = block

    def initialize(name, seed)
      @definition = Area.definitions.fetch(name) do
        raise ArgumentError, "there is no area #{name.inspect}, only #{Area.definitions.keys.join(", ")}"
      end
      @rng = Random.new(seed)
      @found = {}
    end

    # Each snippet, and whether it is meant to raise.
    def candidates
      instance_exec(&@definition)
      @found
    end

    private

    def add(*statements) = @found[statements.join("; ")] = false

    def add_error(*statements) = @found[statements.join("; ")] = true
  end
end
