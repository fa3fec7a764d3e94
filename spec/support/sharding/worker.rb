# frozen_string_literal: true

require "json"
require "rspec/core"

module Sharding
  # The RSpec formatter of one process of a Runner. It keeps every nth example, and reports each as a line of JSON.
  class Worker
    RSpec::Core::Formatters.register self, :start, :example_started, :example_finished, :message, :dump_summary

    # Deals out what RSpec's filters select. An exclusion filter would not do: `--example` and locations override it.
    def self.keep_shard(index, count)
      position = -1
      RSpec.configuration.filter_manager.define_singleton_method(:prune) do |examples|
        super(examples).select { (position += 1) % count == index }
      end
    end

    def initialize(output)
      @output = output
    end

    def start(notification) = report(event: "start", count: notification.count)

    def example_started(notification) = report(event: "example", id: notification.example.id)

    def example_finished(notification)
      example = notification.example
      result = example.execution_result
      text = RSpec::Core::Notifications::ExampleNotification.for(example).fully_formatted(nil) if example.exception
      report(event: result.status, id: example.id, seconds: result.run_time,
             text: (text || result.pending_message)&.dup&.force_encoding("UTF-8")&.scrub)
    end

    def message(notification) = report(event: "message", text: notification.message)

    def dump_summary(summary) = report(event: "summary", errors: summary.errors_outside_of_examples_count)

    private

    def report(**fields)
      @output.puts JSON.generate(fields)
      @output.flush
    end
  end
end

# Processes that the specs start must not inherit the shard.
Sharding::Worker.keep_shard(*ENV.delete("SPEC_SHARD").split("/").map { Integer(_1) })
