# frozen_string_literal: true

module Gpuarr
  # Neither CUDA nor the worker threads survive a fork, so the engine prepares for one.
  module ForkHooks
    def _fork = Native.around_fork { super }

    def daemon(*arguments) = Native.around_fork { super(*arguments) }
  end
  private_constant :ForkHooks
  Process.singleton_class.prepend(ForkHooks)
end
