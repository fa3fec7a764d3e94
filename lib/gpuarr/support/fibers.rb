# frozen_string_literal: true

module Gpuarr
  # What the engine asks about Fibers, to tell which of them a {Gpuarr.with_device} block covers.
  # Ruby shows a Fiber's place among the others only in its +to_s+.
  module Native
    @fibers = ObjectSpace::WeakMap.new

    class << self
      # Lets the current Fiber be found by its id, and closes the blocks that it leaves open if it is abandoned.
      def watch_fiber
        fiber = Fiber.current
        return if @fibers.key?(fiber.__id__)

        ObjectSpace.define_finalizer(fiber, method(:forget_fiber))
        @fibers[fiber.__id__] = fiber
      end

      # Whether a watched Fiber waits for one that it has resumed.
      def fiber_resuming?(id) = @fibers[id].to_s.end_with?(" by resuming)>")

      # Whether the current Fiber is one that a scheduler runs.
      def in_task? = !Fiber.current_scheduler.nil?

      # Every Fiber but the first of its thread is described by its block.
      def in_root_fiber?
        fiber = Fiber.current
        fiber.to_s == Kernel.instance_method(:to_s).bind_call(fiber).sub(/>\z/, " (resumed)>")
      end
    end
  end
end
