version: 0.1.0
seed: 3
source:
  kind: sim
  room:
    preset: office
    size_m: [8.4, 6.3, 3.0]
    walls:
      x0: {preset: plasterboard, permittivity: 2.73, conductivity_s_per_m: 
          0.0085, thickness_m: 0.025, conductivity_exponent: 0.9395}
      x1: {preset: brick, permittivity: 3.91, conductivity_s_per_m: 0.0238, 
          thickness_m: 0.2, conductivity_exponent: 0.16}
      y0: {preset: plasterboard, permittivity: 2.73, conductivity_s_per_m: 
          0.0085, thickness_m: 0.025, conductivity_exponent: 0.9395}
      y1: {preset: glass, permittivity: 6.31, conductivity_s_per_m: 0.0036, 
          thickness_m: 0.008, conductivity_exponent: 1.3394}
      z0: {preset: concrete, permittivity: 5.24, conductivity_s_per_m: 0.0462, 
          thickness_m: 0.2, conductivity_exponent: 0.7822}
      z1: {preset: ceiling, permittivity: 1.48, conductivity_s_per_m: 0.0011, 
          thickness_m: 0.02, conductivity_exponent: 1.075}
    desk_m: null
    desk_size_m: [1.6, 0.8]
    desk_material: {preset: wood, permittivity: 1.99, conductivity_s_per_m: 
        0.0047, thickness_m: 0.03, conductivity_exponent: 1.0718}
    furniture: 14.0
    objects: []
    reverberation_s: 1.7e-08
    layout: 0
  link: {preset: across, carrier_hz: 2437000000.0, bandwidth_hz: 20000000.0, 
      tx_antennas: 1, rx_antennas: 3, distance_m: 1.0, offset_m: -0.05, turn_deg: 
      0.0, height_m: 0.3, spacing_m: 0.06, tx_row_deg: 90.0, rx_row_deg: 90.0, 
      tx_m: null, rx_m: null, pattern: dipole, tx_tilt_deg: 0.0, rx_tilt_deg: 
      0.0, tilt_towards_deg: 90.0, power_dbm: 10.0, mapping: direct, 
      cyclic_shifts: true}
  traffic: {preset: ping, rate_hz: 20.0, loss: 0.02, stream_changes: null}
  card: {preset: null, noise: 0.03, thermal_noise: true, random_phase: true, 
      delay: true, delay_jitter_s: 1.25e-08, quarter_turns: true, port_offsets: 
      true, gain_jitter_db: 0.3, filter_shape: true, chains: 3}
  people:
    variation: {people: 1.0, sittings: 1.0, attempts: 1.0}
    offset_m: [0.0, 0.0, 0.0]
    handed: right
    hand: capsule
    hand_rcs_m2: null
    breathing_m: 0.005
    sway_m: 0.005
    signs: {}
    bystander: false
    writing: {size_m: 0.1, speed: 1.0, stroke_s: null, position: null, lift_m: 
        null, joined: 0.0, pause_s: 2.1, squares: 1}
  obstacle: null
  drift: {devices_m: 0.0, turn_deg: 0.0, furniture_m: 0.0, power_db: 0.0}
  bounces: 3
task:
  kind: signs
  labels: [thanks, yes]
  users: 1
  sittings: null
  repeats: 3
  where: {}
  sitting_gap_s: null
  shots: 2
  split: order
  per: null
  distinct: []
  words: null
  max_episodes: 100
  methods: [default]
  wisign: {subcarrier: auto, amplitude: absolute, median_frames: 5, cutoff_hz: 
      10.0, window_s: 0.5, features: paper, degree: 2, penalty: 1.0, iterations: 
      5, neighbours: 3, tau: 2.0, auxiliary_penalty: 0.02}
  group_by: []
  plots: [signs, users, confusion, waveforms, plane, rates]
  sweep_plots: [signs]
train: null
sweep: {}
