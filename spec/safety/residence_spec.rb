# frozen_string_literal: true

RSpec.describe Gpuarr, "with an array that moves between the devices" do
  include Scripts

  arrays = <<~RUBY
    a = DFloat.cast(Array.new(5000) { [[2, 0], [0, 4]] }).to_device(:cuda)
    larger = DFloat.ones(6000, 2, 2).to_device(:cpu)
  RUBY

  { "inverts each matrix" => ["a[i, false] = Linalg.inv(a[i, false])", 0.5],
    "adds rows of a host array" => ["a[i, false] += larger[i, false]", 3.0],
    "sets an element to what the host computed" => ["a[i, 0, 0] = Linalg.det(a[i, false])", 8.0],
    "runs on the CPU" => ["Gpuarr.with_device(:cpu) { a[i, 0, 0] = a[i, false].sum }", 6.0] }
    .each do |name, (turn, result)|
    it "fetches it once for a loop that #{name}" do
      script = <<~RUBY
        #{arrays}
        before = Gpuarr.stats[:bytes_transferred]
        50.times { |i| #{turn} }
        p [(Gpuarr.stats[:bytes_transferred] - before) / a.byte_size, a[49, 0, 0], a[50, 0, 0]]
      RUBY
      expect(output_of(script, some_gpu(GPUARR_DEVICE: "auto"))).to eq "[1, #{result}, 2.0]\n"
    end
  end

  it "keeps it on the GPU through a small write, after a fork or after work there" do
    script = <<~RUBY
      #{arrays}
      [-> { Process.wait(fork {}) }, -> { Linalg.inv(a[1, false]) && Gpuarr.with_device(:cuda) { a.sum } }].each do
        _1.call
        a[0, 0, 0] = 1
        p a.device
      end
    RUBY
    expect(output_of(script, some_gpu(GPUARR_DEVICE: "auto"))).to eq ":cuda\n:cuda\n"
  end

  it "checks its values again after the write that moves it to the host", :gpu do
    9.times do |blocks_read|
      checked = Gpuarr::Int32.ones(100_000).evaluate
      blocks_read.times { checked[_1 * 4096] }
      expect((checked / checked).evaluate.sum).to eq 100_000
      checked[-1] = 0

      expect { checked / checked }.to raise_error(ZeroDivisionError)
    end
  end
end
