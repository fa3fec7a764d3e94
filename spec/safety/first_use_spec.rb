# frozen_string_literal: true

RSpec.describe "The first use of a part of gpuarr" do
  include Scripts

  # Each child names the parts for the first time in racing threads, under timeouts, and then once more in peace.
  def race(library)
    script = <<~RUBY
      require "#{library}"
      require "timeout"
      use = lambda do
        [Gpuarr::Linalg.norm([3, 4]), Gpuarr::FFT.fft([1, 1])[0], Gpuarr::Random.new(1).integers(1)] == [5, 2, 0] &&
          [Gpuarr::RawKernel, Gpuarr::ElementwiseKernel, Gpuarr::ReductionKernel].all? { _1.method_defined?(:call) }
      end
      features = $LOADED_FEATURES.dup
      children = Array.new(20) do |child|
        Process.wait2(fork do
          threads = Array.new(6) { |n| Thread.new { Timeout.timeout((child * 6 + n + 1) * 4e-5) { use.call } rescue $! } }
          exit!(threads.all? { _1.value in true | Timeout::Error } && use.call)
        end).last
      end
      p children.all?(&:success?), use.call, $LOADED_FEATURES - features
    RUBY
    Open3.capture2e({ "GPUARR_DEVICE" => "cpu" }, *Scripts::RUBY, "-W0", "-e", script).first
  end

  %w[gpuarr gpuarr/numo].each do |library|
    it "loads no code after #{library}, so a Timeout cannot break it" do
      expect(race(library)).to eq "true\ntrue\n[]\n"
    end
  end

  it "may be in a trap handler" do
    expect(output_of("trap(:USR1) { p Linalg.det([[2]]) }; Process.kill(:USR1, $$)")).to eq "2.0\n"
  end
end
