# frozen_string_literal: true

require "fiddle"
require "io/wait"
require "json"

module Recorder
  # Runs work in child processes, since Numo may crash or hang. Their fresh heap memory is filled with one byte, so
  # that reading it shows as a difference between two runs.
  class Isolation
    # glibc's option for that byte. It applies only to memory that bypasses the thread cache.
    M_PERTURB = -6
    NO_THREAD_CACHE = "glibc.malloc.tcache_count=0"
    # Only a hang takes this many seconds.
    PATIENCE = 10

    def initialize(fill_byte:, &setup)
      raise "start Ruby with GLIBC_TUNABLES=#{NO_THREAD_CACHE}" unless ENV["GLIBC_TUNABLES"] == NO_THREAD_CACHE

      @fill_byte = fill_byte
      @setup = setup
    end

    # The block's result for each item, through JSON. An item that ends or hangs its child gives +{ "crash" => true }+,
    # and a new child takes the items after it.
    def map(items, &)
      results = []
      while results.size < items.size
        results.concat(in_child(items.drop(results.size), &))
        results << { "crash" => true } if results.size < items.size
      end
      results
    end

    private

    def in_child(items, &work)
      IO.pipe do |reader, writer|
        child = fork { serve(items, writer, work) }
        writer.close
        raise "the child process could not be set up" unless receive(reader)

        Enumerator.produce { receive(reader) }.take_while(&:itself).map(&:first)
      ensure
        Process.kill(:KILL, child)
        Process.wait(child)
      end
    end

    def serve(items, writer, work)
      Process.setrlimit(:CORE, 0)
      mallopt = Fiddle::Function.new(Fiddle::Handle::DEFAULT["mallopt"], [Fiddle::TYPE_INT] * 2, Fiddle::TYPE_INT)
      mallopt.call(M_PERTURB, @fill_byte)
      @setup&.call
      $stderr.reopen(File::NULL)
      writer.puts "[]"
      items.each { writer.puts JSON.generate([work.call(_1)], max_nesting: false) }
    rescue StandardError => e
      warn e.full_message
    ensure
      exit!(0)
    end

    def receive(reader)
      line = reader.wait_readable(PATIENCE) && reader.gets
      JSON.parse(line, max_nesting: false) if line&.end_with?("\n")
    end
  end
end
